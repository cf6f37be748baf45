import { defineApi } from "../message.ts";
import { array, bool, int16, int32, int64, string, structs } from "../schema.ts";

export const DescribeLogDirs = defineApi({
  key: 35,
  name: "DescribeLogDirs",
  versions: { min: 1, max: 4 },
  flexibleSince: 2,
  request: { topics: structs({ topic: string, partitions: array(int32) }).nullable() },
  response: {
    throttleTimeMs: int32,
    errorCode: int16.since(3),
    results: structs({
      errorCode: int16,
      logDir: string,
      topics: structs({
        name: string,
        partitions: structs({ partitionIndex: int32, partitionSize: int64, offsetLag: int64, isFutureKey: bool }),
      }),
      totalBytes: int64.since(4).default(-1n),
      usableBytes: int64.since(4).default(-1n),
    }),
  },
});
