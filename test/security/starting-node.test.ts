import assert from "node:assert/strict";
import { migrationPlugin } from "../../migration/phases/plugin.ts";
import { LOOPBACK } from "../../migration/rehearsal/ports.ts";
import { Workspace } from "../../migration/rehearsal/workspace.ts";
import { Connection } from "../../src/network/connection.ts";
import { dispatcher } from "../../src/network/dispatch.ts";
import type { PluginFactory } from "../../src/node/plugin.ts";
import { writeRequestHeader } from "../../src/protocol/headers.ts";
import { SaslHandshake } from "../../src/protocol/messages/sasl.ts";
import { Writer } from "../../src/protocol/writer.ts";
import { PontoonNode } from "../support/pontoon-node.ts";
import { waitFor } from "../support/wait.ts";
import { Logins, usersListener } from "./guarded-cluster.ts";

describe("a node that has not read the log yet", () => {
  let workspace: Workspace;
  let node: PontoonNode | undefined;
  const logins = new Logins();

  beforeEach(() => {
    workspace = new Workspace();
  });
  afterEach(async () => {
    logins.close();
    await node?.stop();
    await workspace.close();
  });

  /** Gives the port of its gateway. */
  async function startController({ hasMajority }: { hasMajority: boolean }) {
    const [port, absent] = [await workspace.ports.take(3), await workspace.ports.take(3)];
    const address = { name: "USERS", host: LOOPBACK, port: await workspace.ports.take() };
    const listeners = [{ address, configKey: "gateway", dispatch: dispatcher([]) }];
    const plugin: PluginFactory = async (host) => ({ ...(await migrationPlugin(host)), listeners });
    const properties = {
      ...usersListener(["bob"]),
      "process.roles": "controller",
      "controller.quorum.voters": `1@${LOOPBACK}:${port}${hasMajority ? "" : `,2@${LOOPBACK}:${absent}`}`,
    };
    node = new PontoonNode(workspace, { id: 1, port, properties, asProcess: false, plugin });
    await node.start();
    return address.port;
  }

  it("opens its gateway once it has", async () => {
    const client = await logins.to(await startController({ hasMajority: true }), "bob");
    await waitFor("a login", () => client.versions().catch(() => undefined));
  });

  it("does not tell a SCRAM user on its gateway that the password is wrong", async () => {
    const client = await logins.to(await startController({ hasMajority: false }), "alice", {
      mechanism: "SCRAM-SHA-256",
    });
    await assert.rejects(client.versions(), /closed the connection|ECONNRESET|EPIPE/);
  });

  it("logs nobody in to a broker by its file, which a dynamic setting may override", async () => {
    const [port, absent] = [await workspace.ports.take(), await workspace.ports.take(3)];
    const properties = {
      ...usersListener(["alice"]),
      "process.roles": "broker",
      "controller.quorum.voters": `3000@${LOOPBACK}:${absent}`,
      listeners: `PLAINTEXT://${LOOPBACK}:${await workspace.ports.take()},USERS://${LOOPBACK}:${port}`,
    };
    node = new PontoonNode(workspace, { id: 1, port, properties, asProcess: false });
    node.start().catch(() => {});
    const writer = new Writer();
    writeRequestHeader(writer, SaslHandshake, { apiVersion: 1, correlationId: 1, clientId: "" });
    SaslHandshake.request.write(writer, { mechanism: "PLAIN" }, 1);
    const handshake = writer.finish();
    const outcome = await waitFor("the port to be bound", async () => {
      const connection = new Connection({ host: LOOPBACK, port });
      const result = await connection.exchange(handshake, 10_000).then(
        () => "answered",
        (error) => !error.refused && "dropped",
      );
      connection.close();
      return result;
    });
    assert.equal(outcome, "dropped");
  });
});
