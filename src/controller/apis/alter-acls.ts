// CreateAcls and DeleteAcls. Creating an ACL that exists succeeds, and writes nothing.
import { checkHasAuthorizer } from "../../admin/describe-access.ts";
import { randomUuid } from "../../base/uuid.ts";
import { aclRecord, removeAclRecord } from "../../metadata/access-records.ts";
import { type Acl, aclKeyOf, type StoredAcl } from "../../metadata/acls.ts";
import type { Image } from "../../metadata/image.ts";
import { KafkaError } from "../../protocol/error-codes.ts";
import type { ResponseDraft } from "../../protocol/message.ts";
import {
  AclOperation,
  AclPermission,
  AclResourceType,
  CLUSTER_RESOURCE,
  CreateAcls,
  DeleteAcls,
  PatternType,
} from "../../protocol/messages/acls.ts";
import { type AclFilter, checkCode, matchingAcls } from "../../security/acls/filters.ts";
import { MAX_ATOMIC_RECORDS, type Outcome, outcomeOf, type Slices, SUCCESS } from "../decision.ts";
import { controllerApi } from "./controller-api.ts";

type FilterResult = NonNullable<ResponseDraft<typeof DeleteAcls>["filterResults"]>[number];

/** A request is one batch, so that nobody is judged by half of it. It is refused if it would change more than this. */
export const MAX_ACLS_CHANGED = MAX_ATOMIC_RECORDS;

export const createAcls = controllerApi(CreateAcls, {
  async handle({ creations }, leadership) {
    checkHasAuthorizer(leadership.config.access);
    const wanted = new Map<string, Acl>();
    const results = creations.map((creation) => {
      const acl = { ...creation, patternType: creation.resourcePatternType };
      return orOutcome(() => {
        checkAcl(acl);
        wanted.set(aclKeyOf(acl), acl);
        return SUCCESS;
      });
    });
    await leadership.decide(function* ({ access }) {
      const added = [...wanted.values()].filter((acl) => !access.acls.find(acl));
      checkCount(added.length);
      if (added.length > 0) yield added.map((acl) => aclRecord(acl, randomUuid(leadership.random)));
    });
    return { results };
  },
  refuse: ({ creations }, outcome) => ({ results: creations.map(() => outcome) }),
});

export const deleteAcls = controllerApi(DeleteAcls, {
  async handle({ filters }, leadership) {
    checkHasAuthorizer(leadership.config.access);
    return { filterResults: await leadership.decide((image) => removeMatching(image, filters)) };
  },
  refuse: ({ filters }, outcome) => ({ filterResults: filters.map(() => outcome) }),
});

/** Each filter reports all that it matches, even what another matches too. */
function* removeMatching({ access }: Image, filters: readonly AclFilter[]): Slices<FilterResult[]> {
  const removed = new Set<StoredAcl>();
  const results = filters.map((filter) =>
    orOutcome(() => {
      const matched = matchingAcls(access.acls, filter);
      checkCount(removed.size + matched.filter((acl) => !removed.has(acl)).length);
      for (const acl of matched) removed.add(acl);
      return { ...SUCCESS, matchingAcls: matched.map((acl) => ({ ...acl, ...SUCCESS })) };
    }),
  );
  if (removed.size > 0) yield [...removed].map(removeAclRecord);
  return results;
}

function orOutcome<Result>(attempt: () => Result): Result | Outcome {
  try {
    return attempt();
  } catch (error) {
    if (!(error instanceof KafkaError)) throw error;
    return outcomeOf(error);
  }
}

function checkCount(count: number): void {
  if (count <= MAX_ACLS_CHANGED) return;
  throw new KafkaError("POLICY_VIOLATION", `One request may change at most ${MAX_ACLS_CHANGED} ACLs. Split it up.`);
}

function checkAcl({ resourceType, resourceName, patternType, principal, operation, permissionType }: Acl): void {
  const invalid = (message: string): KafkaError => new KafkaError("INVALID_REQUEST", message);
  checkCode("resource type", AclResourceType, resourceType);
  checkCode("operation", AclOperation, operation);
  checkCode("permission type", AclPermission, permissionType);
  if (resourceType === AclResourceType.ANY || operation === AclOperation.ANY || permissionType === AclPermission.ANY) {
    throw invalid("ANY is for filters. An ACL names its resource type, its operation and its permission type.");
  }
  if (patternType !== PatternType.LITERAL && patternType !== PatternType.PREFIXED) {
    throw invalid("An ACL's pattern is LITERAL or PREFIXED.");
  }
  if (resourceName === "") throw invalid("The resource has no name. Use * for every resource.");
  if (resourceType === AclResourceType.CLUSTER && resourceName !== CLUSTER_RESOURCE) {
    throw invalid(`The cluster's name in an ACL is always ${CLUSTER_RESOURCE}.`);
  }
  // An Apache broker that holds such an ACL fails each request that comes to it.
  if (!principal.includes(":")) throw invalid("The principal has no type. Write it as User:name.");
}
