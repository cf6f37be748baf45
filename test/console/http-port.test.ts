import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:net";
import { migrationPlugin } from "../../migration/phases/plugin.ts";
import { Workspace } from "../../migration/rehearsal/workspace.ts";
import { consoleHandler } from "../../src/console/console.ts";
import { http, scrape } from "../support/http.ts";
import { PontoonCluster } from "../support/pontoon-cluster.ts";
import { PontoonNode } from "../support/pontoon-node.ts";
import { waitFor } from "../support/wait.ts";

const JSON_BODY = { "content-type": "application/json" };

describe("a node's HTTP port", () => {
  let cluster: PontoonCluster;
  const active = () => cluster.controllers.find((node) => node.controllerNode?.controller.isActive);
  const call = (node, method, body = "{}", headers = {}) =>
    http(`${node.httpUrl}/api/pontoon.v1.${method}`, { body, headers: { ...JSON_BODY, ...headers } });

  before(async () => {
    const properties = { "pontoon.http.listener": "127.0.0.1:0" };
    const controllerProperties = { "pontoon.http.host.names": "Console.Example" };
    cluster = await PontoonCluster.start({ brokers: 2, controllers: 3, properties, controllerProperties });
    await cluster.createTopic("pairs", { partitions: 4, replicationFactor: 2 });
    await cluster.createTopic("singles", { partitions: 2, replicationFactor: 1 });
  });
  after(() => cluster?.close());

  it("says on every node that it is alive and ready", async () => {
    for (const { httpUrl } of [...cluster.controllers, ...cluster.brokers]) {
      assert.equal((await http(`${httpUrl}/healthz`)).status, 200);
      await waitFor("readiness", async () => (await http(`${httpUrl}/readyz`)).status === 200);
      const series = await scrape(httpUrl);
      assert.equal(series.get("pontoon_ready"), 1);
      assert.ok(series.get("process_resident_memory_bytes") > 0);
    }
  });

  it("counts a broker's traffic by listener", async () => {
    const series = await scrape(cluster.brokers[0].httpUrl);
    assert.ok(series.get('pontoon_broker_received_bytes_total{listener="PLAINTEXT"}') > 0);
    assert.ok(series.get('pontoon_broker_sent_bytes_total{listener="PLAINTEXT"}') > 0);
  });

  it("serves no console on a broker", async () => {
    assert.equal((await http(`${cluster.brokers[0].httpUrl}/api/node`)).status, 404);
  });

  it("answers the page's calls on a standby as on the active controller", async () => {
    for (const node of cluster.controllers) {
      const { topics } = JSON.parse((await call(node, "TopicService/ListTopics", '{"contains":"AIR"}')).body);
      assert.deepEqual(
        topics.map(({ name, partitions, offline }) => [name, partitions, offline]),
        [["pairs", 4, 0]],
      );
    }
  });

  it("takes no call from another site, or by a name that is not its own", async () => {
    const statusWith = async (headers) => (await call(active(), "ClusterService/DescribeQuorum", "{}", headers)).status;
    assert.equal(await statusWith({ origin: active().httpUrl }), 200);
    assert.equal(await statusWith({ host: "console.example:443", "sec-fetch-site": "same-origin" }), 200);
    for (const headers of [
      { origin: "http://elsewhere.example" },
      { origin: "null" },
      { "sec-fetch-site": "same-site" },
      { "content-type": "text/plain" },
      { host: "rebound.example", origin: "http://rebound.example", "sec-fetch-site": "same-origin" },
    ]) {
      assert.equal(await statusWith(headers), 403, JSON.stringify(headers));
    }
    assert.equal((await http(`${active().httpUrl}/api/pontoon.v1.ClusterService/DescribeQuorum`)).status, 405);
    assert.match(
      (await http(`${active().httpUrl}/healthz`)).headers["content-security-policy"],
      /frame-ancestors 'none'/,
    );
  });

  it("offers only the page's methods and files, and names what is wrong with a request", async () => {
    assert.equal((await call(active(), "TopicService/DeleteTopics", '{"topics":[{"name":"pairs"}]}')).status, 404);
    assert.equal((await http(`${active().httpUrl}/%2e%2e/%2e%2e/package.json`)).status, 404);
    for (const body of ["{", "[]", "null", '{"page":7}', `{"contains":"${"x".repeat(20_000)}"}`]) {
      const reply = await call(active(), "TopicService/ListTopics", body);
      assert.equal(reply.status, 400, body.slice(0, 20));
      assert.match(JSON.parse(reply.body).message, /^The request is not valid: /);
    }
  });

  it("counts what a stopped broker leaves behind on the active controller alone, and each controller logs it", async () => {
    await cluster.brokers[1].stop();
    const series = await waitFor("the broker to be down", async () => {
      const scraped = await scrape(active().httpUrl);
      return scraped.get('pontoon_broker_up{broker="2",kind="pontoon"}') === 0 && scraped;
    });
    const names = ["partitions", "offline_partitions", "under_replicated_partitions", "controller_active"];
    assert.deepEqual(
      names.map((name) => series.get(`pontoon_${name}`)),
      [6, 1, 4, 1],
    );
    const standby = cluster.controllers.find((node) => node !== active());
    assert.equal((await scrape(standby.httpUrl)).has("pontoon_partitions"), false);
    await waitFor("the standby's log", async () => {
      const { journal } = JSON.parse((await http(`${standby.httpUrl}/api/node`)).body);
      return journal.some(({ message, details }) => message === "a broker is down" && details.includes("broker=2"));
    });
  });

  it("is alive but not ready without a majority, and says why", async () => {
    await cluster.brokers[0].stop();
    const [left, ...others] = cluster.controllers;
    for (const node of others) await node.stop();
    await waitFor("no leader", async () => /no leader/.test((await http(`${left.httpUrl}/readyz`)).body));
    assert.equal((await http(`${left.httpUrl}/healthz`)).status, 200);
    await waitFor("the page's message", async () =>
      /No controller is active/.test((await call(left, "TopicService/ListTopics")).body),
    );
  });
});

describe("a controller whose HTTP port is taken", () => {
  let workspace: Workspace;
  let node: PontoonNode;
  const squatter = createServer();
  before(async () => {
    workspace = new Workspace();
    const port = await workspace.ports.take(3);
    await once(squatter.listen(port + 2, "127.0.0.1"), "listening");
    const properties = { "process.roles": "controller", "controller.quorum.voters": `1@127.0.0.1:${port}` };
    node = new PontoonNode(workspace, { id: 1, port, properties, asProcess: false, plugin: migrationPlugin });
  });
  after(async () => {
    squatter.close();
    await node.stop();
    await workspace.close();
  });

  it("does not start, and touches nothing, if its file names that port", async () => {
    const start = node.start({ "pontoon.http.listener": `127.0.0.1:${node.port + 2}` });
    await assert.rejects(start, /pontoon\.http\.listener\): the port is in use/);
    assert.equal(existsSync(node.dataDir), false);
  });

  it("starts without a console, and says so, if that port is only the default", async () => {
    await node.start();
    assert.equal(node.httpUrl, "");
    assert.ok(node.lines.some(({ level, msg }) => level === "warn" && msg.startsWith("there is no console")));
  });
});

describe("a console with no login", () => {
  it("serves no other machine, unless the operator has said so", async () => {
    const message = { method: "GET", headers: { host: "192.0.2.1" }, socket: { remoteAddress: "192.0.2.7" } };
    const replyWhen = (isOpenToNetwork) =>
      consoleHandler({ isOpenToNetwork, loginMethods: [], hostNames: new Set() })({ message, path: "/nothing" });
    assert.match((await replyWhen(false)).body, /serves only this machine.*allow\.unauthenticated=true/);
    assert.equal((await replyWhen(true)).status, 404);
  });
});
