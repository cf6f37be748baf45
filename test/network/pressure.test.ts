import assert from "node:assert/strict";
import { Authority } from "../../migration/rehearsal/certificates.ts";
import { LOOPBACK } from "../../migration/rehearsal/ports.ts";
import { silentLogger } from "../../src/base/logger.ts";
import { type Client, tcpDial } from "../../src/network/client.ts";
import { bulkRoute, dispatcher, type Route } from "../../src/network/dispatch.ts";
import { slicesOf } from "../../src/network/framing.ts";
import type { ClientGuard, ListenerGuard } from "../../src/network/guards.ts";
import { DEFAULT_LIMITS, type ListenerLimits } from "../../src/network/limits.ts";
import { type KafkaServer, listen } from "../../src/network/server.ts";
import { defineApi } from "../../src/protocol/message.ts";
import { ApiVersions } from "../../src/protocol/messages/api-versions.ts";
import { Fetch } from "../../src/protocol/messages/fetch.ts";
import { Produce } from "../../src/protocol/messages/produce.ts";
import { bytes } from "../../src/protocol/schema.ts";
import { RawPeers, requestBytes, sizePrefix } from "../support/raw-peers.ts";
import { waitFor } from "../support/wait.ts";

const MIB = 1024 * 1024;
const Echo = defineApi({
  key: 1000,
  name: "Echo",
  versions: { min: 0, max: 0 },
  request: { payload: bytes },
  response: { payload: bytes },
});

describe("a listener that is short of memory", () => {
  const peers = new RawPeers();
  const clients: Client[] = [];
  let server: KafkaServer;
  afterEach(() => {
    peers.close();
    for (const client of clients.splice(0)) client.close();
    return server?.close();
  });

  async function start(route: Route, limits: Partial<ListenerLimits>, guard?: ListenerGuard) {
    server = await listen({
      address: { name: "PLAINTEXT", host: LOOPBACK, port: 0 },
      configKey: "listeners",
      dispatch: dispatcher([route]),
      limits: { ...DEFAULT_LIMITS, ...limits },
      guard: guard && (() => guard),
      logger: silentLogger,
    });
  }

  function connect(guard?: ClientGuard) {
    const client = tcpDial("test", () => guard)({ host: LOOPBACK, port: server.port });
    clients.push(client);
    return client;
  }

  it("slows producers that outrun it, and closes none", async () => {
    let catchUp: (reply: object) => void;
    const caughtUp = new Promise<object>((resolve) => (catchUp = resolve));
    await start(
      bulkRoute(Produce, () => caughtUp),
      { queuedRequestBytes: 48 * MIB },
    );
    const request = { acks: 1, topicData: [{ partitionData: [{ records: Buffer.alloc(MIB) }] }] };
    const bystander = connect();
    const calls = [];
    for (let count = 0; count < 40; count++) {
      const producer = connect();
      calls.push(Promise.allSettled([1, 2].map(() => producer.call(Produce, request))));
      // Each call is a turn of the event loop, in which the listener reads what it will.
      for (let turn = 0; turn < 10; turn++) await bystander.call(ApiVersions, {});
    }
    catchUp({});
    const failures = (await Promise.all(calls)).flat().filter(({ status }) => status === "rejected");
    assert.deepEqual([failures.length, server.traffic().refusals], [0, 0]);
  });

  it("keeps the bytes of large requests and of replies in lent memory, over TLS", async () => {
    const authority = new Authority("ours");
    const { key, certificate } = authority.issue({ commonName: "broker", hosts: [LOOPBACK] });
    const tls = { options: { key, cert: certificate }, expiresAtMs: Infinity, principalOf: () => undefined };
    const echo = bulkRoute(Echo, async ({ payload }, { peer }) => ({
      payload: peer.replyLoan.take(payload.length).fill(payload),
    }));
    await start(echo, { queuedRequestBytes: 48 * MIB }, { protocol: "SSL", loginTimeoutMs: 60_000, tls });
    const echoes = ["a", "b", "c", "d"].flatMap((name) => {
      const client = connect({ origin: "the test", tls: { ca: authority.certificate } });
      return [1, 2].map(async (round) => {
        const payload = Buffer.alloc(4 * MIB, `${name}${round}.`);
        return (await client.call(Echo, { payload })).payload.equals(payload);
      });
    });
    assert.deepEqual(await Promise.all(echoes), Array(8).fill(true));
  });

  it("closes a consumer that has stopped reading before one that reads slowly", async () => {
    const reply = { responses: [{ partitions: [{ records: Buffer.alloc(64 * MIB) }] }] };
    await start(
      bulkRoute(Fetch, async () => reply),
      { queuedResponseBytes: 160 * MIB },
    );
    const ask = async () => {
      const socket = await peers.connect(server.port);
      socket.write(requestBytes(Fetch, {}, 12));
      return socket;
    };
    const holds = (count: number) =>
      waitFor(`${count} replies to be held`, () => server.traffic().queuedResponseBytes >= count * 64 * MIB);
    const slow = await ask();
    await holds(1);
    const stalled = await ask();
    await holds(2);
    await new Promise((resolve) => slow.resume().on("data", () => slow.bytesRead > 16 * MIB && resolve(slow.pause())));
    await ask();
    await waitFor("a connection to be closed", () => server.traffic().refusals === 1);
    slow.removeAllListeners("data").resume();
    await waitFor("the end of the slow one's reply", () => slow.closed || slow.bytesRead > 64 * MIB);
    assert.ok(slow.bytesRead > 64 * MIB);
    await waitFor("the stalled one to be closed", () => stalled.resume().closed);
  });
});

describe("the slices of a frame", () => {
  it("hold its size and all its bytes, wherever its pieces end", () => {
    const pieces = ["abc", "", "defgh", "i", "jklmnopqrstu"].map((text) => Buffer.from(text));
    for (let sliceBytes = 1; sliceBytes <= 22; sliceBytes++) {
      const slices = [...slicesOf(pieces, sliceBytes)];
      assert.deepEqual(Buffer.concat(slices.flat()), Buffer.concat([sizePrefix(21), ...pieces]));
      assert.equal(slices.length, Math.ceil(21 / sliceBytes));
    }
  });
});
