import assert from "node:assert/strict";
import { gzipSync } from "node:zlib";
import { systemWorkers } from "../../../src/base/workers.ts";
import { expanded } from "../../../src/broker/replicas/expand-entries.ts";
import { CODECS } from "../../../src/protocol/compression.ts";
import { entriesIn, MESSAGE_AT, sealMessage } from "../../../src/protocol/log-entry.ts";
import { isCompressed } from "../../../src/protocol/records.ts";
import { Writer } from "../../../src/protocol/writer.ts";
import { markerBatch, messageOf } from "../../support/batches.ts";
import { batch, valuesIn } from "./wire.ts";

function wrapped(...messages: Buffer[]) {
  const writer = new Writer();
  const value = gzipSync(Buffer.concat(messages));
  writer.raw(messageOf(1, 1n, null).subarray(0, -4));
  writer.int32(value.length);
  writer.raw(value);
  writer.finish()[MESSAGE_AT.attributes] = CODECS.indexOf("gzip");
  return sealMessage(writer.finish());
}

describe("what a coordinator loads", () => {
  it("comes with every value and no compression, in slices of bounded size", async () => {
    const entries = Buffer.concat([
      wrapped(messageOf(1, 0n, "old"), messageOf(1, 1n, "older")),
      ...CODECS.map((codec) => batch([codec.repeat(80_000), "last"], { codec })),
      markerBatch(1, true),
    ]);
    const slices = [];
    for await (const slice of expanded(entries, systemWorkers)) slices.push(slice);
    assert.ok(slices.length > 1 && slices.every(({ length }) => length < 1024 * 1024));
    const all = [...entriesIn(Buffer.concat(slices))];
    assert.deepEqual([all.some(({ bytes }) => isCompressed(bytes)), all.at(-1).isControl], [false, true]);
    assert.ok(slices.flatMap(valuesIn).join() === valuesIn(entries).join());
  });
});
