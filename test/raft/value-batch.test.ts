import assert from "node:assert/strict";
import fc from "fast-check";
import { encodeBatch } from "../../src/protocol/record-batch.ts";
import { ValueBatch } from "../../src/raft/value-batch.ts";
import { Values } from "../../src/raft/values.ts";

describe("a batch of values", () => {
  it("has the bytes that the general encoder gives, however often it grows and is used again", () => {
    const size = fc.oneof(fc.nat(130), fc.integer({ min: 8_180, max: 8_200 }));
    const batch = new ValueBatch(0, 0);
    const property = fc.property(fc.array(size, { minLength: 1, maxLength: 80, size: "max" }), (sizes) => {
      const values = sizes.map((length) => Buffer.alloc(length, `${length} bytes`));
      const half = Math.floor(values.length / 2);
      for (const value of values.slice(0, half)) batch.add(value);
      batch.addAll(Values.of(values.slice(half)));
      const records = values.map((value) => ({ key: null, value }));
      assert.deepEqual(batch.take(7n), encodeBatch(records, 7n));
    });
    fc.assert(property, { seed: 1, numRuns: 100 });
  });
});
