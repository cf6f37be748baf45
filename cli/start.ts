import { Command, InvalidArgumentError } from "commander";
import type { PluginFactory } from "../src/node/plugin.ts";
import { examples } from "./options.ts";
import { runUntilStopped } from "./until-stopped.ts";

type Overrides = ReadonlyMap<string, string>;

export function startCommand(): Command {
  return new Command("start")
    .description("run one node, a controller or a broker or both, until it is stopped")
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

function addOverride(text: string, earlier: Overrides | undefined): Overrides {
  const [, key, value = ""] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (key === undefined) throw new InvalidArgumentError("Write it as key=value.");
  return new Map(earlier).set(key.trim(), value.trim());
}

async function runNode(file: string, overrides: Overrides | undefined): Promise<void> {
  const [{ Settings }, { createLogger, LOG_FORMATS, LOG_LEVELS }, { startRoles }] = await Promise.all([
    import("../src/base/settings.ts"),
    import("../src/base/logger.ts"),
    import("../src/node/roles.ts"),
  ]);
  const settings = Settings.fromFile(file, overrides);
  const logger = createLogger(
    settings.choice("pontoon.log.level", LOG_LEVELS, "info"),
    settings.choice("pontoon.log.format", LOG_FORMATS, "auto"),
  );
  await runUntilStopped((lifetime) => {
    // Only a controller asks for it, so a broker loads nothing of ZooKeeper.
    const plugin: PluginFactory = async (host) =>
      (await import("../migration/phases/plugin.ts")).migrationPlugin(host, lifetime.signal);
    return startRoles({ ...lifetime, settings, logger, plugin });
  });
}
