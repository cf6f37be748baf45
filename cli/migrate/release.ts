import type { Command } from "commander";
import type { ZooKeeper } from "../../migration/zookeeper/zookeeper.ts";
import { delay, systemClock } from "../../src/base/clock.ts";
import { confirm } from "../confirm.ts";
import { examples } from "../examples.ts";
import { allowDownOption, yesOption } from "../options.ts";
import { report } from "../output.ts";
import { legacySettingsOf, type ZooKeeperFlags, zooKeeperVerb } from "./zookeeper-verb.ts";

/** A broker wins the election within a few tens of milliseconds. */
const ELECTION_TIMEOUT_MS = 10_000;
const POLL_MS = 50;

interface Flags extends ZooKeeperFlags {
  readonly allowDown?: readonly number[];
}

export function releaseCommand(): Command {
  return zooKeeperVerb("release")
    .summary("hand the cluster back to ZooKeeper when the controllers are lost")
    .description(
      "hand the cluster back to ZooKeeper when the controllers are lost; refused while an upgraded broker runs, and after finalize",
    )
    .addOption(allowDownOption("take these upgraded brokers for stopped although their hosts give no answer"))
    .addOption(yesOption())
    .addHelpText(
      "after",
      examples(
        "pontoon migrate release --config server.properties",
        "pontoon migrate release --zookeeper zk1:2181/kafka --allow-down 3 --yes",
      ),
    )
    .action(releaseCluster);
}

async function releaseCluster(flags: Flags): Promise<void> {
  const settings = await legacySettingsOf(flags);
  const { withZooKeeper, zooKeeperConfigOf } = await import("../../migration/zookeeper/connect.ts");
  const { readClusterId } = await import("../../migration/zookeeper/cluster-id.ts");
  const { planRelease, release } = await import("../../migration/phases/release.ts");
  const { tcpKnock } = await import("../../src/network/knock.ts");
  const config = zooKeeperConfigOf(settings);

  await withZooKeeper(config, async (zookeeper) => {
    const clusterId = await readClusterId(zookeeper, config);
    const options = { zookeeper, knock: tcpKnock, allowDown: flags.allowDown ?? [] };
    const planned = await planRelease(options);
    if (planned.operations.length > 0) {
      await confirm(flags, [
        `Pontoon's claim on cluster ${clusterId} will be removed, and Kafka's brokers will elect a controller.`,
        ...planned.operations.filter(({ type }) => type === "delete").map(({ path }) => `  Delete ${path}`),
      ]);
    }
    const { operations, swapBack } = planned.operations.length > 0 ? await release(options) : planned;
    const released = operations.length > 0;
    const controller = await electedController(zookeeper);
    report(flags, { clusterId, released, controller, swapBack }, [
      released ? `Cluster ${clusterId} is back on ZooKeeper.` : `Pontoon has no claim on cluster ${clusterId}.`,
      controller === null ? "No broker has become the controller yet." : `Broker ${controller} is the controller.`,
      ...(swapBack.length > 0
        ? [`Next: run \`pontoon migrate broker --to zookeeper\` for broker(s) ${swapBack.join(", ")}, and start them.`]
        : []),
    ]);
  });
}

/** Null if no broker runs, or none has won in time. */
async function electedController(zookeeper: ZooKeeper): Promise<number | null> {
  const { readBrokers } = await import("../../migration/zookeeper/brokers.ts");
  const { Paths } = await import("../../migration/zookeeper/paths.ts");
  const { decodeController } = await import("../../migration/zookeeper/znodes.ts");
  const deadlineMs = systemClock.nowMs() + ELECTION_TIMEOUT_MS;
  while (systemClock.nowMs() < deadlineMs && (await readBrokers(zookeeper)).length > 0) {
    const znode = await zookeeper.get(Paths.controller);
    if (znode) return decodeController(Paths.controller, znode.data);
    await delay(systemClock, POLL_MS);
  }
  return null;
}
