import assert from "node:assert/strict";
import { readNotifiedPath, writeString } from "../../../migration/zookeeper/wire.ts";
import { DecodeError, Reader } from "../../../src/protocol/reader.ts";
import { Writer } from "../../../src/protocol/writer.ts";

describe("a notification from ZooKeeper", () => {
  const CONNECTED = 3;
  function pathIn(type) {
    const writer = new Writer();
    writer.int32(type);
    writer.int32(CONNECTED);
    writeString(writer, "/brokers");
    return readNotifiedPath(new Reader(writer.finish()));
  }

  it("is malformed unless it reports a change to a znode", () => {
    for (const type of [1, 2, 3, 4]) assert.equal(pathIn(type), "/brokers");
    for (const type of [-1, 0, 5]) assert.throws(() => pathIn(type), DecodeError);
  });
});
