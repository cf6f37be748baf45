import assert from "node:assert/strict";
import { seededRandom } from "../../src/base/random.ts";
import { RECORD_TYPES } from "../../src/metadata/records.ts";
import { Message } from "../../src/protocol/message.ts";
import { ApiVersions } from "../../src/protocol/messages/api-versions.ts";
import { DecodeError, Reader } from "../../src/protocol/reader.ts";
import { array, int32, string } from "../../src/protocol/schema.ts";
import { Writer } from "../../src/protocol/writer.ts";
import { definitions, randomValue, versionsOf } from "./definitions.ts";

function* samples() {
  for (const message of definitions.keys()) {
    for (const version of new Set([versionsOf(message)[0], message.versions.max])) {
      const bytes = message.encode(randomValue(message.shape, version, seededRandom(version), true), version);
      yield { message, version, bytes, where: `${message.name} v${version}` };
    }
  }
}

describe("decoding bytes from outside", () => {
  const versioning = { name: "Sample", versions: { min: 0, max: 1 }, flexibleSince: 1 };

  it("finds the definitions by walking the modules", () => {
    assert.equal(definitions.get(ApiVersions.request), 18);
    assert.equal(definitions.get(ApiVersions.response), 18);
    assert.equal(definitions.get(RECORD_TYPES.NoOp.message), 20);
  });

  it("refuses every message that is cut short, or has bytes left over", () => {
    for (const { message, version, bytes, where } of samples()) {
      for (let length = 0; length < bytes.length; length++) {
        assert.throws(
          () => message.decode(bytes.subarray(0, length), version),
          DecodeError,
          `${where} cut at ${length}`,
        );
      }
      assert.throws(() => message.decode(Buffer.concat([bytes, Buffer.of(0)]), version), DecodeError, where);
    }
  });

  it("answers corrupted bytes with a value or a DecodeError, and nothing else", () => {
    const random = seededRandom(1);
    for (const { message, version, bytes, where } of samples()) {
      for (let round = 0; round < 50 && bytes.length > 0; round++) {
        const corrupted = Buffer.from(bytes);
        random.bytes(1 + random.below(4)).copy(corrupted, random.below(bytes.length));
        try {
          message.decode(corrupted, version);
        } catch (error) {
          assert.ok(error instanceof DecodeError, `${where} on ${corrupted.toString("hex")}: ${error}`);
        }
      }
    }
  });

  it("checks an array's count before allocating for it", () => {
    const message = new Message(versioning, { items: array(int32) });
    assert.throws(() => message.decode(Buffer.from("7fffffff", "hex"), 0), /claims 2147483647 elements/);
    assert.throws(() => message.decode(Buffer.from("ffffffff0f", "hex"), 1), /claims 4294967294 elements/);
  });

  it("refuses null where the version does not allow it", () => {
    const message = new Message(versioning, { name: string.nullable(1) });
    assert.throws(() => message.decode(Buffer.from("ffff", "hex"), 0), DecodeError);
    assert.deepEqual(message.decode(Buffer.from("0000", "hex"), 1), { name: null });
  });

  it("skips an unknown tag, and refuses a known one of the wrong size", () => {
    const message = new Message(versioning, { count: int32.tag(1) });
    assert.deepEqual(message.decode(Buffer.from("02" + "0002abcd" + "010400000007", "hex"), 1), { count: 7 });
    assert.throws(() => message.decode(Buffer.from("01" + "01050000000700", "hex"), 1), DecodeError);
  });

  it("refuses a version that the message lacks", () => {
    assert.throws(() => new Message(versioning, {}).decode(Buffer.alloc(0), 2), /Sample has no version 2/);
  });

  it("reads varints at their limits, and refuses a longer one", () => {
    const encodings = { "00": 0, "01": -1, "7e": 63, "8001": 64, feffffff0f: 2 ** 31 - 1, ffffffff0f: -(2 ** 31) };
    for (const [hex, value] of Object.entries(encodings)) {
      const writer = new Writer(1);
      writer.varint(value);
      assert.equal(writer.finish().toString("hex"), hex);
      assert.equal(new Reader(Buffer.from(hex, "hex")).varint(), value);
    }
    assert.throws(() => new Reader(Buffer.from("ffffffffff01", "hex")).varint(), DecodeError);
  });
});
