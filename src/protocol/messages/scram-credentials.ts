import { defineApi } from "../message.ts";
import { bytes, int8, int16, int32, string, structs } from "../schema.ts";

export const ScramMechanism = { "SCRAM-SHA-256": 1, "SCRAM-SHA-512": 2 } as const;

const versioning = { versions: { min: 0, max: 0 }, flexibleSince: 0 };
const outcome = { errorCode: int16, errorMessage: string.nullable() };

export const DescribeUserScramCredentials = defineApi({
  key: 50,
  name: "DescribeUserScramCredentials",
  ...versioning,
  request: { users: structs({ name: string }).nullable() },
  response: {
    throttleTimeMs: int32,
    ...outcome,
    results: structs({ user: string, ...outcome, credentialInfos: structs({ mechanism: int8, iterations: int32 }) }),
  },
});

export const AlterUserScramCredentials = defineApi({
  key: 51,
  name: "AlterUserScramCredentials",
  ...versioning,
  request: {
    deletions: structs({ name: string, mechanism: int8 }),
    upsertions: structs({ name: string, mechanism: int8, iterations: int32, salt: bytes, saltedPassword: bytes }),
  },
  response: { throttleTimeMs: int32, results: structs({ user: string, ...outcome }) },
});
