import { Command } from "commander";
import { invariant, OperatorError } from "../../src/base/errors.ts";
import type { Image } from "../../src/metadata/image.ts";
import type { NodeConfig } from "../../src/node/config.ts";
import type { Survivor } from "../../src/node/recovery/survey.ts";
import { confirm } from "../confirm.ts";
import { examples } from "../examples.ts";
import { jsonOption, yesOption } from "../options.ts";
import { report, table } from "../output.ts";
import { damageLines, summaryOf } from "./quorum-backup.ts";

interface Flags {
  readonly config: string;
  readonly from: readonly string[];
  readonly json?: boolean;
  readonly yes?: boolean;
}

const MAY_BE_LOST = [
  "Any later change is lost: topics, configs, ACLs, users, and changes of leader and in-sync replicas.",
  "A broker whose own copy of the log goes further will stop. So give --from a backup of every broker that has its disk.",
];

export function restoreCommand(): Command {
  return new Command("restore")
    .description("after a majority of the controllers has lost its disks, give one the best log that survives")
    .requiredOption("--config <FILE>", "the file of the controller to restore, which has no log")
    .requiredOption("--from <DIR...>", "backups, or nodes' metadata directories; the one that goes furthest is used")
    .addOption(yesOption())
    .addOption(jsonOption())
    .addHelpText("after", examples("pontoon quorum restore --config controller-3001.properties --from survivors/*"))
    .action(async (flags: Flags) => {
      const { openSurvivor } = await import("../../src/node/recovery/survey.ts");
      const survivors: Survivor[] = [];
      try {
        for (const directory of flags.from) survivors.push(openSurvivor(directory));
        await restore(flags, survivors);
      } finally {
        for (const { history } of survivors) history.close();
      }
    });
}

async function restore(flags: Flags, survivors: readonly Survivor[]): Promise<void> {
  const { Settings } = await import("../../src/base/settings.ts");
  const { systemRandom: random } = await import("../../src/base/random.ts");
  const { nodeConfigOf } = await import("../../src/node/config.ts");
  const { contentsOf } = await import("../../src/node/recovery/survey.ts");
  const { restoreLog } = await import("../../src/node/recovery/restore.ts");
  const guards = await import("../../src/node/recovery/restore-guards.ts");
  const config = nodeConfigOf(Settings.fromFile(flags.config), { isCombined: true });
  const [best, ...others] = guards.rankSurvivors(survivors);
  invariant(best, "--from takes at least one directory");
  guards.requireRestorable(config, best);
  const contents = contentsOf(best);
  await requireNoMigration(config, contents.image);
  const silences = await guards.requireNoBetterVoter(config, survivors);

  const { value, text } = summaryOf(best, contents);
  const rows = [best, ...others].map(({ directory, nodeId, history: { end } }) =>
    [directory, nodeId, end.epoch, end.endOffset].map(String),
  );
  await confirm(flags, [
    ...table([["SOURCE", "NODE", "EPOCH", "END-OFFSET"], ...rows]),
    ...survivors.flatMap(damageLines),
    ...silences,
    `Controller ${config.nodeId} will be given ${text}, from ${best.directory}.`,
    ...MAY_BE_LOST,
  ]);
  // The question may have waited for a long time.
  await guards.requireNoBetterVoter(config, survivors);
  restoreLog({ config, survivors: [best, ...others], contents, random });
  report(flags, { ...value, nodeId: config.nodeId, directory: config.directory }, [
    `Restored ${text} to ${config.directory}.`,
    "Restore each other controller that has no log from the same sources, and then start them.",
  ]);
}

/** Until finalize ZooKeeper holds all that was ever acknowledged, which no copy of the log is sure to. */
async function requireNoMigration({ settings }: NodeConfig, image: Image): Promise<void> {
  const { loggedStateOf } = await import("../../migration/mirror/state.ts");
  const unlogged = settings.optional("zookeeper.connect") === undefined ? "finalized" : "zookeeper";
  if ((loggedStateOf(image)?.stage ?? unlogged) === "finalized") return;
  throw new OperatorError(
    "That log does not show the migration as finalized, and until then ZooKeeper has everything.",
    "Hand back with `pontoon migrate release`, start the controllers on empty directories, and migrate again. If the " +
      `migration was finalized, use a later copy, or for a stock broker's remove zookeeper.connect from ${settings.source}.`,
    "refused",
  );
}
