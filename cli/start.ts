import { Command, InvalidArgumentError } from "commander";
import { examples } from "./options.ts";

type Overrides = ReadonlyMap<string, string>;

export function startCommand(): Command {
  return new Command("start")
    .description("run one node until it is stopped")
    .argument("<file>", "its .properties file; `migrate init` writes one for each controller")
    .option("--override <key=value>", "use this value in place of the file's; may be repeated", addOverride)
    .addHelpText(
      "after",
      examples(
        "pontoon start controller-3000.properties",
        "pontoon start controller-3000.properties --override metadata.log.dir=/var/lib/pontoon",
      ),
    )
    .action((file: string, { override }: { override?: Overrides }) => runNode(file, override));
}

function addOverride(text: string, earlier: Overrides | undefined): Overrides {
  const [, key, value = ""] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (key === undefined) throw new InvalidArgumentError("Write it as key=value.");
  return new Map(earlier).set(key.trim(), value.trim());
}

async function runNode(file: string, overrides: Overrides | undefined): Promise<void> {
  const [{ Settings }, { createLogger, LOG_LEVELS }, { nodeConfigOf }, { startNode }, { migrationPlugin }] =
    await Promise.all([
      import("../src/base/settings.ts"),
      import("../src/base/logger.ts"),
      import("../src/node/config.ts"),
      import("../src/node/node.ts"),
      import("../migration/phases/plugin.ts"),
    ]);
  const config = nodeConfigOf(Settings.fromFile(file, overrides));
  const logger = createLogger(config.settings.choice("pontoon.log.level", LOG_LEVELS, "info")).child({
    nodeId: config.nodeId,
  });

  let stop = (_outcome: { readonly failure?: unknown }): void => {};
  const stopped = new Promise<{ readonly failure?: unknown }>((resolve) => {
    stop = resolve;
  });
  const node = await startNode({ config, logger, plugin: migrationPlugin, onFatal: (failure) => stop({ failure }) });
  // A second signal finds no handler, and ends the process at once.
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => stop({}));
  logger.info({ clusterId: node.clusterId, control: config.controlAddress }, "started");

  const outcome = await stopped;
  await node.close();
  if ("failure" in outcome) throw outcome.failure;
  logger.info({}, "stopped");
}
