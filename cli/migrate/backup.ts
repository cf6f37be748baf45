import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { Command } from "commander";
import { OperatorError } from "../../src/base/errors.ts";
import { examples } from "../examples.ts";
import { count, report } from "../output.ts";
import { legacySettingsOf, type ZooKeeperFlags, zooKeeperVerb } from "./zookeeper-verb.ts";

interface Flags extends ZooKeeperFlags {
  readonly out: string;
}

export function backupCommand(): Command {
  return zooKeeperVerb("backup")
    .description("save the cluster's ZooKeeper tree to a file; only reads, and needs no Pontoon node")
    .requiredOption("--out <FILE>", "a new file, which only its owner can read, since the tree holds credentials")
    .addHelpText("after", examples("pontoon migrate backup --config server.properties --out zookeeper.jsonl"))
    .action(backUp);
}

async function backUp(flags: Flags): Promise<void> {
  const file = resolve(flags.out);
  if (existsSync(file)) throw new OperatorError(`${file} exists.`, "Give --out a file that does not.", "refused");
  const settings = await legacySettingsOf(flags);
  const { withZooKeeper, zooKeeperConfigOf } = await import("../../migration/zookeeper/connect.ts");
  const { readClusterId } = await import("../../migration/zookeeper/cluster-id.ts");
  const { saveBackup } = await import("../../migration/zookeeper/backup.ts");
  const { readTree } = await import("../../migration/zookeeper/tree.ts");
  const config = zooKeeperConfigOf(settings);

  await withZooKeeper(config, async (zookeeper) => {
    const clusterId = await readClusterId(zookeeper, config);
    const znodes = await saveBackup(readTree(zookeeper, config.chroot), file);
    report(flags, { clusterId, file, znodes }, [`Saved ${count(znodes, "znode")} of cluster ${clusterId} to ${file}.`]);
  });
}
