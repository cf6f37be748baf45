import { resolve } from "node:path";
import { Command } from "commander";
import type { Contents, Survivor } from "../../src/node/recovery/survey.ts";
import { examples } from "../examples.ts";
import { jsonOption } from "../options.ts";
import { count, progress, report } from "../output.ts";

interface Flags {
  readonly config: string;
  readonly out: string;
  readonly json?: boolean;
}

export function backupCommand(): Command {
  return new Command("backup")
    .description("save the metadata that a node on this host holds; only reads, and the node may be running")
    .requiredOption("--config <FILE>", "the file of a controller, or of an upgraded broker")
    .requiredOption("--out <DIR>", "a new directory, which only its owner can read, since the log holds credentials")
    .addOption(jsonOption())
    .addHelpText("after", examples("pontoon quorum backup --config controller-3000.properties --out metadata-3000"))
    .action(backUp);
}

async function backUp(flags: Flags): Promise<void> {
  const { Settings } = await import("../../src/base/settings.ts");
  const { directoryOf } = await import("../../src/node/config.ts");
  const { contentsOf, openSurvivor } = await import("../../src/node/recovery/survey.ts");
  const { saveBackup } = await import("../../src/node/recovery/backup.ts");
  const out = resolve(flags.out);
  const survivor = openSurvivor(directoryOf(Settings.fromFile(flags.config)));
  try {
    const { value, text } = summaryOf(survivor, contentsOf(survivor));
    saveBackup(survivor, out);
    progress(...damageLines(survivor));
    report(flags, { ...value, out }, [`Saved ${text} to ${out}.`]);
  } finally {
    survivor.history.close();
  }
}

export function damageLines({ directory, history }: Survivor): string[] {
  return history.damage.map((problem) => `Warning: in ${directory}, ${problem}.`);
}

export function summaryOf(survivor: Survivor, { image, writtenMs }: Contents): { value: object; text: string } {
  const { clusterId, directory: from, history } = survivor;
  const [topics, partitions, lastWrite] = [image.topics.size, image.partitionCount, new Date(writtenMs).toISOString()];
  return {
    value: { clusterId, from, ...history.end, lastWrite, topics, partitions, damage: history.damage },
    text:
      `the metadata of cluster ${clusterId} (${count(topics, "topic")}, ${count(partitions, "partition")}; ` +
      `epoch ${history.end.epoch}, offset ${history.end.endOffset}, last written ${lastWrite})`,
  };
}
