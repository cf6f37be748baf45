import assert from "node:assert/strict";
import { once } from "node:events";
import { connect } from "node:net";
import { FrameSplitter, writeFrame } from "../../../src/network/framing.ts";
import { readResponseHeader, writeRequestHeader } from "../../../src/protocol/headers.ts";
import { Fetch } from "../../../src/protocol/messages/fetch.ts";
import { Reader } from "../../../src/protocol/reader.ts";
import { Writer } from "../../../src/protocol/writer.ts";
import { PontoonCluster } from "../../support/pontoon-cluster.ts";
import { fetchOne, valuesIn, write } from "./wire.ts";

/** Together they are more than loopback's buffers take, and few enough for the pool to lend their memory. */
const valuesOf = (fill: string) => Array.from({ length: 15 }, (_, index) => `${index}`.padEnd(1_000_000, fill));
const WHOLE_BYTES = 16_000_000;

describe("a broker's reused memory", () => {
  let cluster: PontoonCluster;
  before(async () => {
    cluster = await PontoonCluster.start();
  });
  after(() => cluster?.close());

  it("keeps a reply whole until a slow consumer has taken it, while others are served", async () => {
    const client = cluster.client(1);
    for (const topic of ["a", "b"]) {
      await cluster.createTopic(topic);
      for (const value of valuesOf(topic)) await write(client, topic, [value]);
    }
    const socket = connect(cluster.broker(1));
    const writer = new Writer();
    writeRequestHeader(writer, Fetch, { apiVersion: 12, correlationId: 1, clientId: "slow" });
    Fetch.request.write(writer, { topics: [{ topic: "a", partitions: [{ partitionMaxBytes: WHOLE_BYTES }] }] }, 12);
    writeFrame(socket, writer.finish());
    await once(socket, "readable");

    const other = await fetchOne(client, "b", { partitionMaxBytes: WHOLE_BYTES });
    assert.ok(other.values.join() === valuesOf("b").join());

    const splitter = new FrameSplitter();
    for await (const chunk of socket) {
      splitter.add(chunk);
      if (splitter.hasFrame()) break;
    }
    const reader = new Reader(splitter.next());
    readResponseHeader(reader, Fetch, 12);
    const [{ records }] = Fetch.response.read(reader, 12).responses[0].partitions;
    assert.ok(valuesIn(records).join() === valuesOf("a").join());
  });
});
