import { defineApi } from "../message.ts";
import { bool, float64, int8, int16, int32, string, structs } from "../schema.ts";

export const QuotaEntityType = { user: "user", clientId: "client-id", ip: "ip" } as const;

export const QuotaMatch = { EXACT: 0, DEFAULT: 1, ANY: 2 } as const;

export const QuotaKey = {
  PRODUCE: "producer_byte_rate",
  FETCH: "consumer_byte_rate",
  REQUEST: "request_percentage",
  MUTATION: "controller_mutation_rate",
  CONNECTION: "connection_creation_rate",
} as const;

const entity = structs({ entityType: string, entityName: string.nullable() });

export const DescribeClientQuotas = defineApi({
  key: 48,
  name: "DescribeClientQuotas",
  versions: { min: 0, max: 1 },
  flexibleSince: 1,
  request: { components: structs({ entityType: string, matchType: int8, match: string.nullable() }), strict: bool },
  response: {
    throttleTimeMs: int32,
    errorCode: int16,
    errorMessage: string.nullable(),
    entries: structs({ entity, values: structs({ key: string, value: float64 }) }).nullable(),
  },
});

export const AlterClientQuotas = defineApi({
  key: 49,
  name: "AlterClientQuotas",
  versions: { min: 0, max: 1 },
  flexibleSince: 1,
  request: {
    entries: structs({ entity, ops: structs({ key: string, value: float64, remove: bool }) }),
    validateOnly: bool,
  },
  response: { throttleTimeMs: int32, entries: structs({ errorCode: int16, errorMessage: string.nullable(), entity }) },
});
