import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:net";
import { registerBrokerRecord } from "../../../src/metadata/build-records.ts";
import { describeWithKafka } from "../../support/kafka.ts";
import { treeBridgePerTest } from "../../support/tree-bridge.ts";
import { waitFor } from "../../support/wait.ts";

describeWithKafka("which brokers are driven", (kafka) => {
  const start = treeBridgePerTest(kafka);
  /** Takes connections and never answers, so a controller that drives it keeps one open. */
  const open = new Set();
  const silent = createServer((socket) => {
    open.add(socket.resume().on("close", () => open.delete(socket)));
    socket.on("error", () => {});
  });
  before(() => once(silent.listen(0, "127.0.0.1"), "listening"));
  after(() => silent.close());

  async function bridgedWith(listenerName) {
    const { bridge, tool } = await start();
    bridge.begin();
    await bridge.untilBridged();
    await tool.write("/brokers/ids/1", {
      endpoints: [`${listenerName}://127.0.0.1:${silent.address().port}`],
      listener_security_protocol_map: { [listenerName]: "PLAINTEXT" },
    });
    return { bridge, tool, broker: await waitFor("the broker", () => bridge.image.brokers.get(1)) };
  }

  it("reports a broker that registers without the inter-broker listener, naming the listener", async () => {
    const { bridge, broker } = await bridgedWith("OTHER");
    assert.match(bridge.term.acting.driver.problemOf(broker), /no listener named PLAINTEXT/);
  });

  it("sends no more control requests to a broker that comes back upgraded", async () => {
    const { bridge, tool, broker } = await bridgedWith("PLAINTEXT");
    await waitFor("a control connection", () => open.size === 1);
    await tool.remove("/brokers/ids/1");
    await waitFor("the connection to close", () => open.size === 0);
    await bridge.change(registerBrokerRecord({ ...broker, epoch: bridge.image.endOffset, vouched: false }));
    await tool.write("/brokers/topics/orders", { version: 2, partitions: { 0: [1] } });
    const state = await waitFor("the partition to start", () => tool.json("/brokers/topics/orders/partitions/0/state"));
    assert.deepEqual([state.leader, await bridge.differences(), open.size], [1, [], 0]);
  });
});
