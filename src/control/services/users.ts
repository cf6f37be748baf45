// SCRAM credentials and delegation tokens. Their secrets go no further than this file.
import { DescribeDelegationToken } from "../../protocol/messages/delegation-tokens.ts";
import {
  AlterUserScramCredentials,
  DescribeUserScramCredentials,
  ScramMechanism,
} from "../../protocol/messages/scram-credentials.ts";
import { isScramName, SCRAM_NAMES } from "../../security/sasl/scram.ts";
import { ACCESS } from "../methods.ts";
import { type ControlMethod, READS_CLUSTER, unary } from "../service.ts";
import { pageOf } from "./paging.ts";
import { invalidRequest, resultOf, throwIfFailed, unlessRepeated } from "./results.ts";
import type { OpenSession } from "./session.ts";

/** The latest that a Date can hold. */
const LAST_DATE_MS = 8.64e15;

export function userMethods(open: OpenSession): ControlMethod[] {
  return [
    unary(ACCESS.ListUsers, READS_CLUSTER, async ({ name, page }, call) => {
      const reply = await open(call).call(DescribeUserScramCredentials, { users: name ? [{ name }] : null });
      throwIfFailed("the users", reply, "See the active controller's log.");
      const all = reply.results.flatMap(({ user, credentialInfos }) =>
        credentialInfos.map(({ mechanism, iterations }) => ({
          name: user,
          mechanism: SCRAM_NAMES.find((each) => ScramMechanism[each] === mechanism),
          iterations,
        })),
      );
      const { items, nextPageToken } = pageOf(all, (user) => `${user.name} ${user.mechanism}`, page);
      return { users: items, nextPageToken };
    }),
    unary(
      ACCESS.SetUser,
      { needs: "Alter", change: ({ user }) => ({ user }) },
      async ({ user, salt, saltedPassword }, call) => {
        const { name = "", mechanism = "", iterations } = user ?? {};
        const upsertions = [{ name, mechanism: mechanismOf(mechanism), iterations, salt, saltedPassword }];
        const { results } = await open(call).call(AlterUserScramCredentials, { upsertions });
        return { results: results.map((outcome) => resultOf(`${name} (${mechanism})`, outcome)) };
      },
    ),
    unary(
      ACCESS.DeleteUser,
      { needs: "Alter", change: ({ name, mechanism }) => ({ name, mechanism }) },
      async ({ name, mechanism, retry }, call) => {
        const deletions = [{ name, mechanism: mechanismOf(mechanism) }];
        const reply = await open(call).call(AlterUserScramCredentials, { deletions });
        const results = reply.results.map((outcome) => resultOf(`${name} (${mechanism})`, outcome));
        return { results: results.map((result) => unlessRepeated(result, "RESOURCE_NOT_FOUND", retry)) };
      },
    ),
    unary(ACCESS.ListTokens, READS_CLUSTER, async ({ page }, call) => {
      const reply = await open(call).call(DescribeDelegationToken, { owners: null });
      const errorMessage = "Tokens are turned off, or the caller has not logged in.";
      throwIfFailed(
        "the tokens",
        { ...reply, errorMessage },
        "Set delegation.token.secret.key and pontoon.control.authentication.",
      );
      const { items, nextPageToken } = pageOf(reply.tokens, ({ tokenId }) => tokenId, page);
      const tokens = items.map((token) => ({
        id: token.tokenId,
        owner: principalOf(token),
        renewers: token.renewers.map(principalOf),
        expires: new Date(Math.min(Number(token.expiryTimestamp), LAST_DATE_MS)).toISOString(),
      }));
      return { tokens, nextPageToken };
    }),
  ];
}

function mechanismOf(name: string): number {
  if (isScramName(name)) return ScramMechanism[name];
  throw invalidRequest(`${JSON.stringify(name)} is not a mechanism.`, `Give ${SCRAM_NAMES.join(" or ")}.`);
}

function principalOf({ principalType, principalName }: Record<"principalType" | "principalName", string>): string {
  return `${principalType}:${principalName}`;
}
