import { Command } from "commander";
import type { PluginFactory } from "../src/node/plugin.ts";
import { examples } from "./examples.ts";
import { sizeHeapFor } from "./heap.ts";
import { addOverride, type Overrides } from "./options.ts";
import { runUntilStopped } from "./until-stopped.ts";

export function startCommand(): Command {
  return new Command("start")
    .argument("<file>", "its .properties file; `migrate init` writes one for each controller")
    .option("--override <key=value>", "use this value in place of the file's; may be repeated", addOverride)
    .addHelpText(
      "after",
      examples(
        "pontoon start controller-3000.properties",
        "pontoon start broker-1.properties",
        "pontoon start controller-3000.properties --override metadata.log.dir=/var/lib/pontoon",
      ),
    )
    .action((file: string, { override }: { override?: Overrides }) => runNode(file, override));
}

async function runNode(file: string, overrides: Overrides | undefined): Promise<void> {
  const [{ Settings }, { createLogger, LOG_FORMATS, LOG_LEVELS }, { startRoles }] = await Promise.all([
    import("../src/base/settings.ts"),
    import("../src/base/logger.ts"),
    import("../src/node/roles.ts"),
  ]);
  const settings = Settings.fromFile(file, overrides);
  sizeHeapFor(settings);
  const logger = createLogger(
    settings.choice("pontoon.log.level", LOG_LEVELS, "info"),
    settings.choice("pontoon.log.format", LOG_FORMATS, "auto"),
  );
  await runUntilStopped((lifetime) => {
    // Only a controller asks for it, and only one that has a ZooKeeper loads the bridge.
    const plugin: PluginFactory = async (host) =>
      settings.optional("zookeeper.connect") === undefined
        ? (await import("../migration/phases/without-zookeeper.ts")).withoutZooKeeper(host)
        : (await import("../migration/phases/plugin.ts")).migrationPlugin(host, lifetime.signal);
    return startRoles({ ...lifetime, settings, logger, plugin });
  });
}
