// The smallest form of each fault that fuzzing, or reading for it, has found.
import assert from "node:assert/strict";
import { decodeMarker } from "../../migration/mirror/marker.ts";
import { MalformedZnode } from "../../migration/zookeeper/json.ts";
import { decodeBroker, decodeProducerIdBlock } from "../../migration/zookeeper/znodes.ts";
import { parseProperties } from "../../src/base/properties.ts";
import { Settings } from "../../src/base/settings.ts";
import { readRequest } from "../../src/network/dispatch.ts";
import { compress, decompress } from "../../src/protocol/compression.ts";
import { BrokerRegistration } from "../../src/protocol/messages/broker-registration.ts";
import { CreateTopics } from "../../src/protocol/messages/create-topics.ts";
import { DescribeGroups } from "../../src/protocol/messages/describe-groups.ts";
import { Reader } from "../../src/protocol/reader.ts";
import { MAX_STRING_BYTES } from "../../src/protocol/schema.ts";
import { jaasEntryOf } from "../../src/security/sasl/jaas.ts";

const json = (value: object) => Buffer.from(JSON.stringify(value));

describe("input at the edge of a format", () => {
  it("is refused if a request's string is longer than Kafka's readers take", () => {
    const read = (length: number) => {
      const body = DescribeGroups.request.encode({ groups: ["x".repeat(length)] }, 5);
      return readRequest(DescribeGroups, new Reader(Buffer.concat([Buffer.of(0), body])), 5);
    };
    assert.equal(read(MAX_STRING_BYTES).groups[0].length, MAX_STRING_BYTES);
    assert.throws(() => read(MAX_STRING_BYTES + 1), /a string has 32768 bytes, and the limit is 32767/);
  });

  it("is refused if bytes that are not UTF-8 would grow past that when written back", () => {
    const body = DescribeGroups.request.encode({ groups: ["x".repeat(20_000)] }, 0).fill(0xff, 6);
    assert.throws(() => readRequest(DescribeGroups, new Reader(body), 0), /a string has 60000 bytes/);
  });

  it("gets a reply whose error message is cut to fit, though it quotes the longest name", () => {
    const errorMessage = `No such topic: ${"語".repeat(MAX_STRING_BYTES)}`;
    const reply = CreateTopics.response.encode({ topics: [{ errorMessage }] }, 4);
    assert.match(CreateTopics.response.decode(reply, 4).topics[0].errorMessage, /^No such topic: 語+$/);
    assert.ok(BrokerRegistration.response.encode({ reason: errorMessage }, 1).length < MAX_STRING_BYTES + 100);
  });

  it("is refused if a snappy block claims more than its bytes can hold", () => {
    assert.throws(() => decompress("snappy", Buffer.from("8080801000", "hex"), 2), /claims more than it can hold/);
    const zeros = Buffer.alloc(1_000_000);
    assert.deepEqual(decompress("snappy", compress("snappy", zeros), 2), zeros);
  });

  it("is refused if a znode's number or text would not fit a metadata record", () => {
    const marker = { logIdentity: "a", raftEpoch: 1, controllerEpoch: 1, phase: "bridged", offset: "9".repeat(19) };
    const broker = { endpoints: ["PLAINTEXT://b:9092"], rack: "r".repeat(MAX_STRING_BYTES + 1) };
    assert.throws(() => decodeMarker(json(marker)), MalformedZnode);
    assert.throws(() => decodeProducerIdBlock("/block", json({ block_end: String(2n ** 63n - 1n) })), MalformedZnode);
    assert.throws(() => decodeBroker("/brokers/ids/1", json(broker)), /rack .*too long/);
  });

  // In quadratic time, either would outlast the test by hours.
  it("is read in one pass, however many comments or blanks it opens", () => {
    const settings = new Settings(new Map([["jaas", "/* ".repeat(2_000_000)]]), "the test");
    assert.throws(() => jaasEntryOf(settings, "jaas", []), /line 1 lacks a login module's class/);
    assert.equal(parseProperties(`a=b${" ".repeat(1_000_000)}c `).get("a").length, 1_000_002);
  });
});
