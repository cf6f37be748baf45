import assert from "node:assert/strict";
import { once } from "node:events";
import { connect } from "node:http2";
import { METHODS, SERVICE_NAME } from "../../migration/phases/service-messages.ts";
import { Authority } from "../../migration/rehearsal/certificates.ts";
import { systemClock } from "../../src/base/clock.ts";
import { ControlClient } from "../../src/control/client.ts";
import { READS_CLUSTER, unary } from "../../src/control/service.ts";
import type { Server } from "../../src/network/server.ts";
import { serveOpenly } from "../support/control.ts";

describe("a connection to a port with a login", () => {
  let ca: string;
  let server: Server;
  let nowMs = 0;
  let onCall: () => Promise<unknown>;
  before(async () => {
    const authority = new Authority();
    const { key, certificate } = authority.issue({ commonName: "controller", hosts: ["127.0.0.1"] });
    const tls = { options: { key, cert: certificate }, principalOf: undefined };
    const methods = [unary(METHODS.RollbackMigration, READS_CLUSTER, () => onCall().then(() => ({})))];
    ca = authority.certificate;
    // Time stands still unless a test moves it.
    server = await serveOpenly([{ name: SERVICE_NAME, methods }], {
      tls: () => tls,
      clock: { ...systemClock, nowMs: () => nowMs },
    });
  });
  after(() => server?.close());

  async function stranger() {
    const session = connect(`https://127.0.0.1:${server.port}`, { ca }).on("error", () => {});
    const closed = new Promise((resolve) => session.on("close", resolve));
    await once(session, "remoteSettings");
    return { session, closed };
  }

  it("is closed when it has sent much without logging in", async () => {
    const { session, closed } = await stranger();
    const headers = { ":method": "POST", ":path": "/grpc.health.v1.Health/Check", "content-type": "application/grpc" };
    // Each announces a message of a megabyte, and stops short of it.
    const unfinished = Buffer.concat([Buffer.from([0, 0, 0x0f, 0x42, 0x40]), Buffer.alloc(900_000)]);
    for (let count = 0; count < 2; count++)
      session
        .request(headers)
        .on("error", () => {})
        .resume()
        .write(unfinished);
    await closed;
  });

  it("is closed when the time to log in is up, unless it has logged in", async () => {
    let calls = 0;
    onCall = async () => {
      calls++;
      const { closed } = await stranger();
      nowMs += 10_000;
      await closed;
      const later = await stranger();
      nowMs += 10_000;
      await later.closed;
    };
    const client = new ControlClient({
      addresses: [{ host: "127.0.0.1", port: server.port }],
      tls: { ca },
      clock: systemClock,
    });
    await client.call(METHODS.RollbackMigration, {}, systemClock.nowMs() + 15_000);
    assert.equal(calls, 1);
  });
});
