import assert from "node:assert/strict";
import { ADVERTISED_GATEWAY_KEY, GATEWAY_KEY } from "../../migration/phases/config.ts";
import { FaultProxy } from "../../migration/rehearsal/faults/proxy.ts";
import { parseAddress } from "../../src/base/address.ts";
import { Settings } from "../../src/base/settings.ts";
import { tcpDial } from "../../src/network/client.ts";
import { Metadata } from "../../src/protocol/messages/metadata.ts";
import { logBytes } from "../broker/replicas/wire.ts";
import { write } from "../node/writes.ts";
import { describeWithKafka } from "../support/kafka.ts";
import { waitFor } from "../support/wait.ts";

const RELEASE = "2.8.2";

describeWithKafka(
  `a leader on Kafka ${RELEASE}`,
  (kafka) => {
    it("grows its ISR again after a late refusal has made it drop a proposal", async () => {
      const cluster = await kafka.cluster({ release: RELEASE, properties: { "controlled.shutdown.enable": "false" } });
      const controllers = await kafka.configureControllers(cluster, { count: 1 });
      const [controller] = controllers.nodes;
      const [listener] = Settings.fromFile(controller.file).listeners(GATEWAY_KEY);
      const gateway = await FaultProxy.start(listener);
      const leader = tcpDial("test")(parseAddress(cluster.broker(1).address));
      const untilIsr = (...ids: number[]) =>
        waitFor(
          `the ISR to be ${ids}`,
          async () => {
            const { topics } = await leader.call(Metadata, { topics: [{ name: "t" }] });
            return String(topics[0].partitions[0].isrNodes.toSorted()) === String(ids);
          },
          30_000,
        );
      const logOf = (id: number) => logBytes(cluster.broker(id).dataDir, "t", 0);
      try {
        await cluster.admin.createTopic("t", { assignment: [[1, 2, 3]] });
        await controller.start({ [ADVERTISED_GATEWAY_KEY]: `${listener.name}://${gateway.hostPort}` });
        await controllers.json("migrate", "start", "--yes");
        await cluster.broker(3).stop();
        await untilIsr(1, 2);

        // After two writes, broker 3 has fetched at the log's end, so the leader has proposed to add it.
        const untilProposed = async () => {
          for (let count = 0; count < 2; count++) {
            assert.equal(typeof (await write(leader, "t")), "number");
            await waitFor("broker 3 to catch up", () => logOf(3).equals(logOf(1)), 30_000);
          }
        };
        gateway.stall("requests");
        await cluster.broker(3).start();
        await untilProposed();
        await cluster.broker(2).stop();
        await untilIsr(1);
        await untilProposed();
        gateway.heal();
        await untilIsr(1, 3);
      } finally {
        leader.close();
        await gateway.close();
      }
    });
  },
  { releases: [RELEASE] },
);
