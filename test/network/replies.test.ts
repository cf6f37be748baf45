import assert from "node:assert/strict";
import { connect } from "node:net";
import { LOOPBACK } from "../../migration/rehearsal/ports.ts";
import { silentLogger } from "../../src/base/logger.ts";
import { seededRandom } from "../../src/base/random.ts";
import { bulkRoute, dispatcher } from "../../src/network/dispatch.ts";
import { FrameSplitter, writeFrame } from "../../src/network/framing.ts";
import { Later } from "../../src/network/reply.ts";
import { listen } from "../../src/network/server.ts";
import { writeRequestHeader } from "../../src/protocol/headers.ts";
import { defineApi } from "../../src/protocol/message.ts";
import { array, bytes, string } from "../../src/protocol/schema.ts";
import { Writer } from "../../src/protocol/writer.ts";
import { waitFor } from "../support/wait.ts";

const Order = defineApi({
  key: 1000,
  name: "Order",
  versions: { min: 0, max: 0 },
  request: { kind: string },
  response: { parts: array(bytes) },
});

describe("replies that carry records", () => {
  const parts = [20_000, 10, 0, 9_000].map((length) => seededRandom(length).bytes(length));
  const huge = Buffer.alloc(32 * 1024 * 1024);
  let handled: string[];
  let releases: (() => void)[];
  let cleanUps: (() => unknown)[];
  let port: number;

  beforeEach(async () => {
    [handled, releases] = [[], []];
    const order = bulkRoute(Order, async ({ kind }) => {
      handled.push(kind);
      if (kind === "later") return new Later(new Promise<object>((resolve) => releases.push(() => resolve({}))));
      return kind === "none" ? undefined : { parts: kind === "huge" ? [huge] : parts };
    });
    const address = { name: "PLAINTEXT", host: LOOPBACK, port: 0 };
    const server = await listen({
      address,
      configKey: "listeners",
      dispatch: dispatcher([order]),
      logger: silentLogger,
    });
    port = server.port;
    cleanUps = [() => server.close()];
  });
  afterEach(() => Promise.all(cleanUps.map((cleanUp) => cleanUp())));

  function send(kinds: string[]) {
    const socket = connect({ host: LOOPBACK, port }).on("error", () => {});
    cleanUps.push(() => socket.destroy());
    for (const [correlationId, kind] of kinds.entries()) {
      const writer = new Writer();
      writeRequestHeader(writer, Order, { apiVersion: 0, correlationId, clientId: "test" });
      Order.request.write(writer, { kind }, 0);
      writeFrame(socket, writer.finish());
    }
    const read = () => {
      const splitter = new FrameSplitter();
      const replies: Buffer[] = [];
      socket.on("data", (chunk: Buffer) => replies.push(...splitter.push(chunk)));
      return replies;
    };
    return { read };
  }

  it("sends the same bytes in pieces as it would whole, and nothing where no reply is due", async () => {
    const replies = send(["none", "parts"]).read();
    const reply = await waitFor("a reply", () => replies[0]);
    assert.deepEqual([reply.readInt32BE(), reply.subarray(4)], [1, Order.response.encode({ parts }, 0)]);
  });

  it("starts the next request while a reply is owed, and keeps the replies in order", async () => {
    const replies = send(["later", "later", "parts"]).read();
    await waitFor("all three to start", () => handled.length === 3);
    for (const release of releases.reverse()) release();
    await waitFor("all three replies", () => replies.length === 3);
    assert.deepEqual(
      replies.map((reply) => reply.readInt32BE()),
      [0, 1, 2],
    );
  });

  it("builds no further reply for a peer that does not read", async () => {
    const slow = send(["huge", "huge"]);
    await waitFor("the first request", () => handled.length > 0);
    const others = send(["parts"]).read();
    await waitFor("another connection's reply", () => others[0]);
    assert.deepEqual(handled, ["huge", "parts"]);
    const replies = slow.read();
    await waitFor("both replies", () => replies.length === 2);
  });
});
