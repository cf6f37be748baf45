import assert from "node:assert/strict";
import fc from "fast-check";
import { readInt64, writeInt64 } from "../../src/protocol/int64.ts";

describe("an int64", () => {
  it("is written and read as Buffer does", () => {
    const agrees = fc.property(fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n), (value) => {
      const buffer = Buffer.alloc(11);
      writeInt64(buffer, value, 3);
      assert.deepEqual([buffer.readBigInt64BE(3), readInt64(buffer, 3)], [value, value]);
    });
    fc.assert(agrees, { seed: 1 });
  });

  it("is refused out of range", () => assert.throws(() => writeInt64(Buffer.alloc(8), 2n ** 63n, 0), RangeError));
});
