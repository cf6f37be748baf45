// Anyone who has logged in may have a token. The ACLs say who may make one for another, and see another's.
import { ErrorCode } from "../../protocol/error-codes.ts";
import { AclOperation, AclResourceType } from "../../protocol/messages/acls.ts";
import {
  CreateDelegationToken,
  DescribeDelegationToken,
  ExpireDelegationToken,
  RenewDelegationToken,
} from "../../protocol/messages/delegation-tokens.ts";
import { namedOwnerOf, principalOfFields } from "../tokens.ts";
import { type Guard, guard } from "./guard.ts";

const { CREATE_TOKENS, DESCRIBE, DESCRIBE_TOKENS } = AclOperation;
const { DELEGATION_TOKEN, USER } = AclResourceType;

export const TOKEN_GUARDS: readonly Guard[] = [
  guard(CreateDelegationToken, (request, { caller, pass }) => {
    const owner = namedOwnerOf(request) ?? caller.principal;
    if (owner === caller.principal || caller.may(CREATE_TOKENS, USER, owner)) return pass(request);
    return { errorCode: ErrorCode.DELEGATION_TOKEN_AUTHORIZATION_FAILED };
  }),
  // The handlers hold these two to the token's owner and renewers, with or without an authorizer.
  guard(RenewDelegationToken, (request, { pass }) => pass(request)),
  guard(ExpireDelegationToken, (request, { pass }) => pass(request)),
  guard(DescribeDelegationToken, (request, { caller, pass }) =>
    pass(request, (response) => ({
      ...response,
      tokens: response.tokens?.filter((token) => {
        const owner = principalOfFields(token);
        const requester = principalOfFields({
          principalType: token.tokenRequesterPrincipalType,
          principalName: token.tokenRequesterPrincipalName,
        });
        const renewers = (token.renewers ?? []).map(principalOfFields);
        return (
          [owner, requester, ...renewers].includes(caller.principal) ||
          caller.has(DESCRIBE, DELEGATION_TOKEN, token.tokenId ?? "") ||
          caller.has(DESCRIBE_TOKENS, USER, owner)
        );
      }),
    })),
  ),
];
