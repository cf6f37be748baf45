import assert from "node:assert/strict";
import { once } from "node:events";
import { connect, createServer, type Socket } from "node:net";
import { LOOPBACK, PortPool } from "../../migration/rehearsal/ports.ts";
import { silentLogger } from "../../src/base/logger.ts";
import { seededRandom } from "../../src/base/random.ts";
import { tcpDial } from "../../src/network/client.ts";
import { dispatcher, HangUp, route } from "../../src/network/dispatch.ts";
import { FrameSplitter, MAX_FRAME_BYTES } from "../../src/network/framing.ts";
import { listen } from "../../src/network/server.ts";
import { ErrorCode } from "../../src/protocol/error-codes.ts";
import { readResponseHeader, writeRequestHeader } from "../../src/protocol/headers.ts";
import { defineApi } from "../../src/protocol/message.ts";
import { ApiVersions } from "../../src/protocol/messages/api-versions.ts";
import { Reader } from "../../src/protocol/reader.ts";
import { bytes, int16, string } from "../../src/protocol/schema.ts";
import { Writer } from "../../src/protocol/writer.ts";
import { waitFor } from "../support/wait.ts";

const Echo = defineApi({
  key: 1000,
  name: "Echo",
  versions: { min: 0, max: 2 },
  flexibleSince: 1,
  request: { text: string, padding: bytes },
  response: { text: string, version: int16, padding: bytes },
});

function sized(frame: Buffer, size = frame.length) {
  const prefix = Buffer.alloc(4);
  prefix.writeInt32BE(size);
  return Buffer.concat([prefix, frame]);
}

function echoRequest(text: string, { correlationId = 1, apiVersion = 1, key = Echo.key } = {}) {
  const writer = new Writer();
  writeRequestHeader(writer, { ...Echo, key }, { apiVersion, correlationId, clientId: "test" });
  Echo.request.write(writer, { text }, Math.min(apiVersion, Echo.versions.max));
  return writer.finish();
}

function echoReply(frame: Buffer) {
  const reader = new Reader(frame);
  return [readResponseHeader(reader, Echo, 1), Echo.response.read(reader, 1).text];
}

describe("the transport, over sockets", () => {
  const ports = new PortPool();
  let cleanUps: (() => unknown)[];
  let handled: string[];
  let logged: string[];
  let held: { release: () => void; gone: AbortSignal } | undefined;
  let server: Awaited<ReturnType<typeof listen>>;

  /** Serves Echo up to version 1. Three texts are orders: "hold", "hang up" and "throw". */
  async function startServer(port: number) {
    const echo = route(
      Echo,
      async ({ text, padding }, { header, peer }) => {
        handled.push(text);
        if (text === "hold") await new Promise<void>((release) => (held = { release, gone: peer.gone }));
        if (text === "hang up") throw new HangUp("as ordered");
        if (text === "throw") throw new Error("planted");
        return { text, padding, version: header.apiVersion };
      },
      { min: 0, max: 1 },
    );
    const logger = {
      ...silentLogger,
      warn: () => logged.push("warn"),
      error: () => logged.push("error"),
      child: () => logger,
    };
    const address = { name: "PLAINTEXT", host: LOOPBACK, port };
    const started = await listen({ address, configKey: "listeners", dispatch: dispatcher([echo]), logger });
    cleanUps.push(() => started.close());
    return started;
  }

  function dial(port = server.port) {
    const client = tcpDial("test")({ host: LOOPBACK, port });
    cleanUps.push(() => client.close());
    return client;
  }

  function rawSocket() {
    const socket = connect({ host: LOOPBACK, port: server.port, noDelay: true });
    const splitter = new FrameSplitter();
    const replies: Buffer[] = [];
    socket.on("data", (chunk: Buffer) => replies.push(...splitter.push(chunk))).on("error", () => {});
    return { socket, replies, closed: new Promise((resolve) => socket.on("close", resolve)) };
  }

  /** A peer that answers the first bytes it gets as it likes. */
  async function strangePeer(answer: (socket: Socket) => void) {
    const peer = createServer((socket) => socket.on("error", () => {}).once("data", () => answer(socket)));
    const port = await ports.take();
    await once(peer.listen(port, LOOPBACK), "listening");
    cleanUps.push(() => peer.close());
    return port;
  }

  beforeEach(async () => {
    [cleanUps, handled, logged, held] = [[], [], [], undefined];
    server = await startServer(await ports.take());
  });
  afterEach(() => Promise.all(cleanUps.map((cleanUp) => cleanUp())));
  after(() => ports.release());

  describe("a server", () => {
    it("joins a request that arrives a byte at a time", async () => {
      const { socket, replies } = rawSocket();
      for (const byte of sized(echoRequest("slowly"))) {
        await new Promise((resolve) => socket.write(Buffer.of(byte), () => setImmediate(resolve)));
      }
      assert.deepEqual(echoReply(await waitFor("the reply", () => replies[0])), [1, "slowly"]);
    });

    it("serves pipelined requests one at a time and in order, without holding up other connections", async () => {
      const { socket, replies } = rawSocket();
      const texts = ["hold", ...Array.from({ length: 500 }, (_, index) => `${index}`.repeat(200))];
      for (const [correlationId, text] of texts.entries()) socket.write(sized(echoRequest(text, { correlationId })));
      await waitFor("the first request", () => held);
      await dial().call(Echo, { text: "other" });
      assert.deepEqual([handled, replies], [["hold", "other"], []]);

      held.release();
      await waitFor("every reply", () => replies.length === texts.length);
      assert.deepEqual(replies.map(echoReply), [...texts.entries()]);
    });

    const badInput = {
      "an oversized frame": [sized(Buffer.alloc(0), MAX_FRAME_BYTES + 1), ["warn"]],
      "a negative size": [sized(Buffer.alloc(0), -1), ["warn"]],
      "an empty frame": [sized(Buffer.alloc(0)), ["warn"]],
      "an HTTP request": [Buffer.from("GET / HTTP/1.1\r\n\r\n"), ["warn"]],
      "a body that is cut short": [sized(echoRequest("hello").subarray(0, -3)), ["warn"]],
      "an unknown API": [sized(echoRequest("hello", { key: 999 })), []],
      "a version that it does not serve": [sized(echoRequest("hello", { apiVersion: 2 })), []],
      "a request on which the handler hangs up": [sized(echoRequest("hang up")), []],
      "a request on which the handler fails": [sized(echoRequest("throw")), ["error"]],
    } as const;
    for (const [what, [bytes, logLines]] of Object.entries(badInput)) {
      it(`closes the connection on ${what}, and goes on serving`, async () => {
        const { socket, replies, closed } = rawSocket();
        socket.write(Buffer.concat([bytes, sized(echoRequest("too late"))]));
        await closed;
        assert.equal((await dial().call(Echo, { text: "still here" })).text, "still here");
        assert.deepEqual([replies, logged, handled.includes("too late")], [[], logLines, false]);
      });
    }

    it("tells a client with a newer ApiVersions which versions to try, and keeps the connection", async () => {
      const { socket, replies } = rawSocket();
      socket.write(sized(echoRequest("from the future", { key: ApiVersions.key, apiVersion: 99, correlationId: 7 })));
      socket.write(sized(echoRequest("next")));
      await waitFor("both replies", () => replies.length === 2);
      assert.equal(replies[0].readInt32BE(), 7);
      const { errorCode, apiKeys } = ApiVersions.response.decode(replies[0].subarray(4), 0);
      assert.equal(errorCode, ErrorCode.UNSUPPORTED_VERSION);
      assert.deepEqual(apiKeys, [{ apiKey: 18, minVersion: 0, maxVersion: ApiVersions.versions.max }]);
    });

    it("tells a waiting handler that its peer has gone", async () => {
      const { socket } = rawSocket();
      socket.write(sized(echoRequest("hold")));
      assert.equal((await waitFor("the request", () => held)).gone.aborted, false);
      socket.destroy();
      await waitFor("the signal", () => held.gone.aborted);
    });

    it("names the port and its config key when the port is in use", async () => {
      await assert.rejects(startServer(server.port), {
        name: "OperatorError",
        message: `Cannot listen on 127.0.0.1:${server.port} (listeners): the port is in use.`,
      });
    });
  });

  describe("a client", () => {
    it("uses the highest version that both sides have, unless given one", async () => {
      const client = dial();
      assert.deepEqual(
        await client.versions(),
        new Map([
          [18, ApiVersions.versions],
          [1000, { min: 0, max: 1 }],
        ]),
      );
      assert.equal((await client.call(Echo, {})).version, 1);
      assert.equal((await client.call(Echo, {}, { version: 0 })).version, 0);
      await assert.rejects(client.call({ ...Echo, key: 999 }, {}), /does not serve Echo/);
    });

    it("matches replies to overlapping calls, large ones and relayed ones too", async () => {
      const client = dial();
      const texts = ["a", "b".repeat(5_000_000), "c"];
      const calls = texts.map(async (text) =>
        String((await client.call(Echo, { padding: Buffer.from(text) })).padding),
      );
      const relayed = client.relay(echoRequest("relayed", { correlationId: 77 }));
      assert.deepEqual(await Promise.all(calls), texts);
      assert.deepEqual(echoReply(await relayed), [77, "relayed"]);
    });

    it("fails the calls behind one that times out, and never gives its late reply to another", async () => {
      const client = dial();
      await client.versions();
      const calls = [client.call(Echo, { text: "hold" }, { timeoutMs: 50 }), client.call(Echo, { text: "behind" })];
      await Promise.all(calls.map((call) => assert.rejects(call, { name: "NetworkError", message: /within 50 ms/ })));
      (await waitFor("the request", () => held)).release();
      assert.equal((await client.call(Echo, { text: "fresh" })).text, "fresh");
    });

    it("times out on a peer that accepts and says nothing", async () => {
      const client = dial(await strangePeer(() => {}));
      await assert.rejects(client.call(Echo, {}, { timeoutMs: 50 }), { message: /no reply within/, refused: false });
    });

    it("says when nothing listens, and connects again once something does", async () => {
      const client = dial();
      const cutOff = assert.rejects(client.call(Echo, { text: "hold" }), { name: "NetworkError", refused: false });
      await waitFor("the request", () => held);
      await server.close();
      await cutOff;
      await assert.rejects(client.call(Echo, {}), { name: "NetworkError", refused: true });
      await startServer(server.port);
      assert.equal((await client.call(Echo, { text: "back" })).text, "back");
    });

    it("fails the calls in flight, and later ones, once it is closed", async () => {
      const client = dial();
      const call = client.call(Echo, { text: "hold" });
      await waitFor("the request", () => held);
      client.close();
      await assert.rejects(call, { name: "NetworkError" });
      await assert.rejects(client.call(Echo, {}), /the client was closed/);
    });

    const badReplies = {
      "another protocol": [Buffer.from("HTTP/1.1 400 Bad Request\r\n\r\n"), /not Kafka's plaintext protocol/],
      "the wrong correlation id": [sized(Buffer.from("00000063000000000000", "hex")), /wrong correlation id/],
      "a malformed body": [sized(Buffer.from("0000000100007fffffff", "hex")), /reply is malformed/],
      "half a frame": [sized(Buffer.alloc(3), 10), /the peer closed the connection/],
      "a refusal of ApiVersions": [sized(Buffer.from("00000001002300000000", "hex")), /UNSUPPORTED_VERSION/],
    } as const;
    for (const [what, [bytes, message]] of Object.entries(badReplies)) {
      it(`fails with a NetworkError on ${what}`, async () => {
        const client = dial(await strangePeer((socket) => socket.end(bytes)));
        await assert.rejects(client.call(Echo, {}), { name: "NetworkError", message });
      });
    }
  });
});

describe("the frame splitter", () => {
  it("finds the same frames wherever the stream is cut", () => {
    for (let seed = 0; seed < 200; seed++) {
      const random = seededRandom(seed);
      const frames = Array.from({ length: 10 }, () => random.bytes(random.below(21)));
      const stream = Buffer.concat(frames.map((frame) => sized(frame)));
      const splitter = new FrameSplitter(20);
      const found: Buffer[] = [];
      for (let start = 0, end = 0; start < stream.length; start = end) {
        end = start + 1 + random.below(40);
        found.push(...splitter.push(stream.subarray(start, end)));
      }
      assert.deepEqual(found, frames, `seed ${seed}`);
    }
  });

  it("gathers a large frame whole, in a buffer that follows what has come", () => {
    const frame = Buffer.alloc(70 * 1024 * 1024, "large");
    const stream = sized(frame);
    const splitter = new FrameSplitter();
    const bytesBefore = process.memoryUsage().arrayBuffers;
    const found: Buffer[] = [];
    for (let start = 0; start < stream.length; start += 65_536) {
      found.push(...splitter.push(stream.subarray(start, start + 65_536)));
      if (start === 5 * 1024 * 1024) assert.ok(process.memoryUsage().arrayBuffers - bytesBefore < frame.length);
    }
    assert.equal(found.length, 1);
    assert.ok(found[0].equals(frame));
  });
});
