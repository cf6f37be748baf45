import { defineApi } from "../message.ts";
import { int8, int16, int32, string, structs } from "../schema.ts";

// ANY and MATCH are for filters only.
export const AclResourceType = {
  ANY: 1,
  TOPIC: 2,
  GROUP: 3,
  CLUSTER: 4,
  TRANSACTIONAL_ID: 5,
  DELEGATION_TOKEN: 6,
  USER: 7,
} as const;

export const PatternType = { ANY: 1, MATCH: 2, LITERAL: 3, PREFIXED: 4 } as const;

export const AclOperation = {
  ANY: 1,
  ALL: 2,
  READ: 3,
  WRITE: 4,
  CREATE: 5,
  DELETE: 6,
  ALTER: 7,
  DESCRIBE: 8,
  CLUSTER_ACTION: 9,
  DESCRIBE_CONFIGS: 10,
  ALTER_CONFIGS: 11,
  IDEMPOTENT_WRITE: 12,
  CREATE_TOKENS: 13,
  DESCRIBE_TOKENS: 14,
} as const;

export const AclPermission = { ANY: 1, DENY: 2, ALLOW: 3 } as const;

/** The one resource of type CLUSTER. */
export const CLUSTER_RESOURCE = "kafka-cluster";

const versioning = { versions: { min: 0, max: 3 }, flexibleSince: 2 };
const patternType = int8.since(1).default(PatternType.LITERAL);
const outcome = { errorCode: int16, errorMessage: string.nullable() };
const pattern = { resourceType: int8, resourceName: string, patternType };
const entry = { principal: string, host: string, operation: int8, permissionType: int8 };
const filter = {
  resourceTypeFilter: int8,
  resourceNameFilter: string.nullable(),
  patternTypeFilter: patternType,
  principalFilter: string.nullable(),
  hostFilter: string.nullable(),
  operation: int8,
  permissionType: int8,
};

export const DescribeAcls = defineApi({
  key: 29,
  name: "DescribeAcls",
  ...versioning,
  request: filter,
  response: { throttleTimeMs: int32, ...outcome, resources: structs({ ...pattern, acls: structs(entry) }) },
});

export const CreateAcls = defineApi({
  key: 30,
  name: "CreateAcls",
  ...versioning,
  request: {
    creations: structs({ resourceType: int8, resourceName: string, resourcePatternType: patternType, ...entry }),
  },
  response: { throttleTimeMs: int32, results: structs(outcome) },
});

export const DeleteAcls = defineApi({
  key: 31,
  name: "DeleteAcls",
  ...versioning,
  request: { filters: structs(filter) },
  response: {
    throttleTimeMs: int32,
    filterResults: structs({ ...outcome, matchingAcls: structs({ ...outcome, ...pattern, ...entry }) }),
  },
});
