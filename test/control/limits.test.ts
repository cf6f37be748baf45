import assert from "node:assert/strict";
import { once } from "node:events";
import { type ClientHttp2Session, connect } from "node:http2";
import { MAX_UNANSWERED_REQUESTS } from "../../src/console/http.ts";
import { MAX_CALLS_PER_CONNECTION, MAX_MESSAGE_BYTES } from "../../src/control/grpc-server.ts";
import { limitOpenCalls, MAX_OPEN_CALLS } from "../../src/control/open-calls.ts";
import { http } from "../support/http.ts";
import { PontoonCluster } from "../support/pontoon-cluster.ts";
import { RawPeers, sizePrefix } from "../support/raw-peers.ts";
import { waitFor } from "../support/wait.ts";

describe("the limits of the operators' ports", () => {
  const peers = new RawPeers();
  const sessions: ClientHttp2Session[] = [];
  let cluster: PontoonCluster;
  before(async () => {
    cluster = await PontoonCluster.start({ brokers: 0 });
    await waitFor("a leader", () => cluster.image().features.size > 0);
  });
  after(() => {
    peers.close();
    for (const session of sessions) session.destroy();
    return cluster?.close();
  });

  function open() {
    const [{ host, port }] = cluster.controllers;
    const session = connect(`http://${host}:${port + 1}`).on("error", () => {});
    sessions.push(session);
    return session;
  }
  const begin = (session: ClientHttp2Session) =>
    session
      .request({
        ":method": "POST",
        ":path": "/pontoon.v1.TopicService/ListTopics",
        "content-type": "application/grpc",
      })
      .on("error", () => {})
      .resume();
  const statusOf = (session: ClientHttp2Session, sizeBytes: number) =>
    new Promise((resolve) => {
      const onHeaders = (headers) => headers["grpc-status"] && resolve(Number(headers["grpc-status"]));
      const call = begin(session).on("response", onHeaders).on("trailers", onHeaders);
      call.end(Buffer.concat([Buffer.of(0), sizePrefix(sizeBytes), Buffer.alloc(sizeBytes)]));
    });

  it("refuse a gRPC request that is too large, with RESOURCE_EXHAUSTED", async () => {
    assert.equal(await statusOf(open(), MAX_MESSAGE_BYTES + 1), 8);
  });

  it("close the connection with the most unfinished calls, and count no call that has ended", async () => {
    const operator = open();
    assert.equal(await statusOf(operator, 0), 0);
    const hoarders = Array.from({ length: MAX_OPEN_CALLS / MAX_CALLS_PER_CONNECTION + 1 }, open);
    for (const session of hoarders) for (let count = 0; count < MAX_CALLS_PER_CONNECTION - 1; count++) begin(session);
    await waitFor("one to be closed", () => hoarders.some(({ destroyed }) => destroyed));
    for (let count = 0; count < 20; count++) assert.equal(await statusOf(operator, 0), 0);
    assert.equal(hoarders.filter(({ destroyed }) => destroyed).length, 1);
  });

  it("close a stranger's connection before that of a caller who has logged in", () => {
    const closed: string[] = [];
    const admit = limitOpenCalls({ hasLoggedIn: (peer) => peer === "operator", close: (peer) => closed.push(peer) });
    const strangers = Array.from({ length: MAX_OPEN_CALLS }, (_, index) => `stranger ${index}`);
    for (const peer of ["operator", "operator", ...strangers]) admit(undefined, { getPeer: () => peer });
    assert.deepEqual(closed, strangers.slice(0, 2));
  });

  it("close an HTTP connection that asks on without reading", async () => {
    const [{ port, httpUrl }] = cluster.controllers;
    const socket = await peers.connect(port + 2);
    socket.write("GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n".repeat(MAX_UNANSWERED_REQUESTS + 1));
    await once(socket.resume(), "close");
    assert.equal(socket.bytesRead, 0);
    assert.equal((await http(`${httpUrl}/healthz`)).status, 200);
  });
});
