import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:net";
import { planRelease, release } from "../../../migration/phases/release.ts";
import { encodeGateway } from "../../../migration/zookeeper/znodes.ts";
import { tcpKnock } from "../../../src/network/knock.ts";
import { describeWithKafka, type ZooKeeperServer } from "../../support/kafka.ts";
import { plantTree, sessionsPerTest } from "../../support/znodes.ts";

describeWithKafka("handing back without the quorum", (kafka) => {
  const open = sessionsPerTest();
  let server: ZooKeeperServer;
  let port: number;
  before(async () => {
    server = await kafka.zookeeper();
    port = await kafka.workspace.ports.take();
  });

  const markerOf = (change = {}) =>
    JSON.stringify({
      ...{ logIdentity: "ours", raftEpoch: 1, controllerEpoch: 7, offset: "10", phase: "bridged" },
      upgradedBrokers: [{ id: 1, endpoints: [`PLAINTEXT://127.0.0.1:${port}`] }],
      ...change,
    });

  /** Controller 3000 holds the claim, and broker 1 is upgraded and stopped. An undefined znode is left out. */
  async function claimed(znodes = {}, options = {}) {
    const tree = {
      ...{ "/cluster": "", "/cluster/id": '{"id":"ours"}', "/brokers": "", "/brokers/ids": "" },
      "/brokers/ids/3000": encodeGateway([{ name: "PLAINTEXT", host: "127.0.0.1", port }], null, 0),
      "/controller_epoch": "7",
      "/controller": '{"brokerid":3000}',
      "/pontoon": markerOf(),
      ...znodes,
    };
    const present = Object.entries(tree).filter(([, data]) => data !== undefined);
    return {
      zookeeper: await open(await plantTree(server.address, present)),
      knock: tcpKnock,
      allowDown: [],
      ...options,
    };
  }
  const left = async ({ zookeeper }) =>
    (await zookeeper.getMany(["/pontoon", "/controller", "/brokers/ids/3000", "/controller_epoch"])).map(Boolean);

  it("removes the claim, the marker and the gateway's entry, keeps the epoch, and is safe to repeat", async () => {
    const options = await claimed();
    assert.deepEqual((await release(options)).swapBack, [1]);
    assert.deepEqual(await left(options), [false, false, false, true]);
    assert.deepEqual((await release(options)).operations, []);
  });

  it("removes an earlier leader's gateway too, and no broker's entry", async () => {
    const options = await claimed({
      "/brokers/ids/3001": encodeGateway([{ name: "PLAINTEXT", host: "127.0.0.1", port }], null, 0),
      "/brokers/ids/2": `{"endpoints":["PLAINTEXT://127.0.0.1:${port}"]}`,
    });
    await release(options);
    assert.deepEqual(await options.zookeeper.children("/brokers/ids"), ["2"]);
  });

  it("refuses while anything listens at an upgraded broker's address, whatever --allow-down says", async () => {
    const listener = createServer((socket) => socket.destroy()).listen(port, "127.0.0.1");
    try {
      await once(listener, "listening");
      await assert.rejects(release(await claimed({}, { allowDown: [1] })), { kind: "refused", message: /1 still run/ });
      const backInZooKeeperMode = { "/brokers/ids/1": `{"endpoints":["PLAINTEXT://127.0.0.1:${port}"]}` };
      assert.deepEqual((await release(await claimed(backInZooKeeperMode))).swapBack, []);
    } finally {
      await once(listener.close(), "close");
    }
  });

  it("takes a silent host for a stopped broker only on the operator's word", async () => {
    const options = await claimed({}, { knock: async () => "unanswered" });
    await assert.rejects(release(options), { kind: "refused", message: /1 may still run/, fix: /--allow-down/ });
    assert.deepEqual((await release({ ...options, allowDown: [1] })).swapBack, [1]);
  });

  it("changes nothing while a live controller keeps moving the marker", async () => {
    const options = await claimed();
    const move = { type: "set", path: "/pontoon", data: Buffer.from(markerOf()), version: -1 };
    const knock = () => options.zookeeper.multi([move]).then(() => "refused");
    await assert.rejects(release({ ...options, knock }), { kind: "refused", fix: /migrate rollback/ });
    assert.deepEqual(await left(options), [true, true, true, true]);
  });

  it("leaves /controller alone once Kafka has elected its own", async () => {
    const { operations } = await planRelease(
      await claimed({ "/controller_epoch": "8", "/controller": '{"brokerid":2}' }),
    );
    assert.deepEqual(
      operations.map(({ path }) => path),
      ["/pontoon"],
    );
  });

  it("refuses after finalize, and where no marker says which brokers are upgraded", async () => {
    const finalized = await claimed({ "/pontoon": markerOf({ phase: "finalized" }) });
    await assert.rejects(release(finalized), { kind: "refused", message: /is finalized/ });
    await assert.rejects(release(await claimed({ "/pontoon": undefined })), { kind: "refused", message: /Node 3000/ });
  });
});

describe("handing back from another host than an upgraded broker's", () => {
  it("does not take a refusal at its loopback listener for a sign that it has stopped", async () => {
    const marker = {
      ...{ logIdentity: "ours", raftEpoch: 1, controllerEpoch: 7, offset: "10", phase: "bridged" },
      upgradedBrokers: [{ id: 1, endpoints: ["LOCAL://localhost:9094", "PLAINTEXT://broker1.test:9092"] }],
    };
    const get = (path) => (path === "/pontoon" ? { data: Buffer.from(JSON.stringify(marker)), version: 0 } : undefined);
    const zookeeper = { sync: async () => {}, children: async () => [], getMany: async (paths) => paths.map(get) };
    const plan = (remote) =>
      planRelease({ zookeeper, knock: async ({ host }) => (host === "localhost" ? "refused" : remote), allowDown: [] });
    await assert.rejects(plan("unanswered"), { message: /1 may still run: there is no answer from broker1.test:9092/ });
    assert.deepEqual((await plan("refused")).swapBack, [1]);
  });
});
