import assert from "node:assert/strict";
import fc from "fast-check";
import { encodeControlBatch, readControlRecord } from "../../src/protocol/control-batch.ts";
import { LeaderChange, SnapshotFooter } from "../../src/protocol/messages/control-records.ts";
import { batchesIn, encodeBatch, placeBatch, recordsOf } from "../../src/protocol/record-batch.ts";

describe("a record batch", () => {
  it("gives back its records, at every width of length and offset delta", () => {
    const field = fc.option(
      fc.constantFrom(0, 1, 55, 63, 64, 8191, 8192).map((length) => Buffer.alloc(length, length)),
    );
    const records = fc.array(fc.record({ key: field, value: field }, { noNullPrototype: true }), {
      minLength: 1,
      maxLength: 70,
      size: "max",
    });
    const property = fc.property(records, (written) => {
      const [batch, ...rest] = batchesIn(placeBatch(encodeBatch(written, 5n), 2n ** 60n, 7).bytes);
      assert.ok(batch && rest.length === 0);
      assert.deepEqual([batch.endOffset, batch.leaderEpoch], [2n ** 60n + BigInt(written.length), 7]);
      assert.deepEqual(recordsOf(batch), written);
    });
    fc.assert(property, { seed: 1 });
  });

  it("is left out when a fetch ends inside it, and refused when its checksum is wrong", () => {
    const bytes = encodeBatch([{ key: null, value: Buffer.from("value") }], 5n);
    assert.equal([...batchesIn(Buffer.concat([bytes, bytes.subarray(0, -1)]))].length, 1);
    assert.throws(() => [...batchesIn(bytes.fill(0, 68, 69))], { name: "DecodeError", message: /checksum/ });
  });

  it("holds a control record that is read only as its own type", () => {
    const batch = placeBatch(encodeControlBatch(LeaderChange, { leaderId: 3000 }, 5n), 0n, 1);
    assert.equal(readControlRecord(LeaderChange, batch)?.leaderId, 3000);
    assert.equal(readControlRecord(SnapshotFooter, batch), undefined);
  });
});
