// What the verbs that go straight to ZooKeeper share: how they are told where it is.

import { Command, Option } from "commander";
import { OperatorError } from "../../src/base/errors.ts";
import { Settings } from "../../src/base/settings.ts";
import { jsonOption } from "../options.ts";
import { type JaasFlags, jaasOption, withJaas } from "./jaas.ts";

export interface ZooKeeperFlags extends JaasFlags {
  readonly config?: string;
  readonly zookeeper?: string;
  readonly json?: boolean;
  readonly yes?: boolean;
}

export function zooKeeperVerb(name: string): Command {
  return new Command(name)
    .option("--config <FILE>", "a broker's own server.properties")
    .addOption(new Option("--zookeeper <ZK>", "in place of --config: HOST:PORT,...[/CHROOT]").conflicts("config"))
    .addOption(jaasOption())
    .addOption(jsonOption());
}

/** A broker's settings, or only its `zookeeper.connect`. */
export async function settingsOf(flags: ZooKeeperFlags): Promise<Settings> {
  const { config, zookeeper } = flags;
  if (config !== undefined) return withJaas(Settings.fromFile(config), flags);
  const { parseZooKeeperConnect } = await import("../../migration/zookeeper/connect.ts");
  if (zookeeper !== undefined && parseZooKeeperConnect(zookeeper)) {
    return withJaas(new Settings(new Map([["zookeeper.connect", zookeeper]]), "--zookeeper"), flags);
  }
  throw new OperatorError(
    zookeeper === undefined ? "No cluster was named." : `${JSON.stringify(zookeeper)} is not a ZooKeeper address.`,
    "Give --config a broker's server.properties, or --zookeeper HOST:PORT,... with any chroot once, at the end.",
    "usage",
  );
}

/** As `settingsOf`, but the file of an upgraded broker gives what that broker had in ZooKeeper mode. */
export async function legacySettingsOf(flags: ZooKeeperFlags): Promise<Settings> {
  const settings = await settingsOf(flags);
  if (flags.config === undefined || settings.optional("zookeeper.connect")) return settings;
  const { readLegacySettings } = await import("../../migration/preflight/broker-config.ts");
  return withJaas(readLegacySettings(flags.config), flags);
}
