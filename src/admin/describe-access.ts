// The replies that describe ACLs, quotas, credentials and tokens. Each throws a KafkaError to refuse the whole request.
import { groupBy } from "../base/group-by.ts";
import { type Access, partsOfEntity, type QuotaEntityPart } from "../metadata/access.ts";
import { patternKeyOf } from "../metadata/acls.ts";
import type { Principal } from "../network/identity.ts";
import { ErrorCode, KafkaError } from "../protocol/error-codes.ts";
import type { RequestOf, ResponseDraft } from "../protocol/message.ts";
import type { DescribeAcls } from "../protocol/messages/acls.ts";
import { type DescribeClientQuotas, QuotaEntityType, QuotaMatch } from "../protocol/messages/client-quotas.ts";
import type { DescribeDelegationToken } from "../protocol/messages/delegation-tokens.ts";
import type { DescribeUserScramCredentials } from "../protocol/messages/scram-credentials.ts";
import { AUTHORIZER_KEY } from "../security/acls/config.ts";
import { matchingAcls } from "../security/acls/filters.ts";
import type { AccessConfig } from "../security/config.ts";
import { principalFields, principalOfFields, tokenConfigFor, tokenFields } from "../security/tokens.ts";

export interface AccessView {
  readonly access: Access;
  readonly config: AccessConfig;
  readonly principal: Principal;
}

/** ACLs that nothing enforces would only look like protection. */
export function checkHasAuthorizer({ authorizer }: AccessConfig): void {
  if (!authorizer) throw new KafkaError("SECURITY_DISABLED", `There are no ACLs, since ${AUTHORIZER_KEY} is not set.`);
}

export function describeAcls(
  filter: RequestOf<typeof DescribeAcls>,
  { access, config }: AccessView,
): ResponseDraft<typeof DescribeAcls> {
  checkHasAuthorizer(config);
  const byPattern = groupBy(matchingAcls(access.acls, filter), patternKeyOf);
  return { errorMessage: null, resources: byPattern.map(([, acls]) => ({ ...acls[0], acls })) };
}

type Component = RequestOf<typeof DescribeClientQuotas>["components"][number];

export function describeClientQuotas(
  { components, strict }: RequestOf<typeof DescribeClientQuotas>,
  { access }: AccessView,
): ResponseDraft<typeof DescribeClientQuotas> {
  checkComponents(components);
  const matches = ({ entityType, matchType, match }: Component, part: QuotaEntityPart): boolean =>
    part.entityType === entityType && (matchType === QuotaMatch.ANY || part.entityName === match);
  const entries = [...access.quotas.values()].flatMap(({ entity: stored, values }) => {
    const entity = partsOfEntity(stored);
    const isWanted = components.every((component) => entity.some((part) => matches(component, part)));
    if (!isWanted || (strict && entity.length !== components.length)) return [];
    return { entity, values: [...values].map(([key, value]) => ({ key, value })) };
  });
  return { errorMessage: null, entries };
}

function checkComponents(components: readonly Component[]): void {
  const invalid = (message: string): KafkaError => new KafkaError("INVALID_REQUEST", message);
  for (const { entityType, matchType, match } of components) {
    if (!Object.values<string>(QuotaEntityType).includes(entityType)) {
      const message = "A quota's entity is a user, a client-id or an ip.";
      throw entityType === "" ? invalid(message) : new KafkaError("UNSUPPORTED_VERSION", message);
    }
    if (!Object.values<number>(QuotaMatch).includes(matchType)) throw invalid(`There is no match type ${matchType}.`);
    if ((matchType === QuotaMatch.EXACT) !== (match !== null))
      throw invalid("An exact match, and no other, has a name.");
  }
  const types = new Set(components.map(({ entityType }) => entityType));
  if (types.size < components.length) throw invalid("The filter has an entity type more than once.");
  if (types.has(QuotaEntityType.ip) && types.size > 1)
    throw invalid("An ip cannot be joined with a user or client-id.");
}

/** Only the mechanism and the iterations are ever shown. */
export function describeCredentials(
  { users }: RequestOf<typeof DescribeUserScramCredentials>,
  { access: { credentials } }: AccessView,
): ResponseDraft<typeof DescribeUserScramCredentials> {
  const names = users?.length ? users.map(({ name }) => name) : [...credentials.keys()].sort();
  const results = groupBy(names, (name) => name).map(([user, repeats]) => {
    const own = credentials.get(user);
    if (repeats.length > 1) {
      return { user, errorCode: ErrorCode.DUPLICATE_RESOURCE, errorMessage: "The request names this user twice." };
    }
    if (!own) return { user, errorCode: ErrorCode.RESOURCE_NOT_FOUND, errorMessage: "The user has no credentials." };
    const credentialInfos = [...own].map(([mechanism, { iterations }]) => ({ mechanism, iterations }));
    return { user, errorMessage: null, credentialInfos };
  });
  return { errorMessage: null, results };
}

/** As in Kafka, a token is shown with its HMAC, and to everyone who has logged in unless an authorizer says otherwise. */
export function describeTokens(
  { owners }: RequestOf<typeof DescribeDelegationToken>,
  { access, config, principal }: AccessView,
): ResponseDraft<typeof DescribeDelegationToken> {
  const { secret } = tokenConfigFor(principal, config.tokens);
  const wanted = owners && new Set(owners.map(principalOfFields));
  const tokens = [...access.tokens.values()]
    .filter(({ owner, requester, renewers }) => [owner, requester, ...renewers].some((one) => wanted?.has(one) ?? true))
    .map((token) => ({
      ...tokenFields(token, secret),
      issueTimestamp: token.issueTimestamp,
      expiryTimestamp: token.expirationTimestamp,
      maxTimestamp: token.maxTimestamp,
      renewers: token.renewers.map(principalFields),
    }));
  return { tokens };
}
