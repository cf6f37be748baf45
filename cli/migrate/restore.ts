import type { Command } from "commander";
import { confirm } from "../confirm.ts";
import { examples } from "../examples.ts";
import { yesOption } from "../options.ts";
import { count, report } from "../output.ts";
import { legacySettingsOf, type ZooKeeperFlags, zooKeeperVerb } from "./zookeeper-verb.ts";

interface Flags extends ZooKeeperFlags {
  readonly from: string;
}

export function restoreCommand(): Command {
  return zooKeeperVerb("restore")
    .description("write a saved tree into an empty ZooKeeper, or under a new chroot")
    .requiredOption("--from <FILE>", "what `migrate backup` or `migrate finalize` saved")
    .addOption(yesOption())
    .addHelpText("after", examples("pontoon migrate restore --from zookeeper.jsonl --zookeeper zk1:2181/restored"))
    .action(restore);
}

async function restore(flags: Flags): Promise<void> {
  const settings = await legacySettingsOf(flags);
  const { formatZooKeeperConnect, zooKeeperConfigOf } = await import("../../migration/zookeeper/connect.ts");
  const { checkBackup, restoreBackup } = await import("../../migration/zookeeper/backup.ts");
  const config = zooKeeperConfigOf(settings);
  const zookeeper = formatZooKeeperConnect(config);

  await checkBackup(flags.from);
  await confirm(flags, [
    `The tree in ${flags.from} will be written to ZooKeeper at ${zookeeper}.`,
    "It knows of no topic, leader or in-sync replica since it was saved. Brokers that have run since can lose data on it.",
  ]);
  const znodes = await restoreBackup(flags.from, config);
  report(flags, { zookeeper, znodes }, [`Restored ${count(znodes, "znode")} to ${zookeeper}.`]);
}
