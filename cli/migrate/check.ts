import type { Command } from "commander";
import { Settings } from "../../src/base/settings.ts";
import { examples } from "../examples.ts";
import { EXIT_CODES } from "../exit-codes.ts";
import { allowDownOption, parseNodeIds } from "../options.ts";
import { report } from "../output.ts";
import { renderFindings } from "./findings.ts";
import { settingsOf, type ZooKeeperFlags, zooKeeperVerb } from "./zookeeper-verb.ts";

interface Flags extends ZooKeeperFlags {
  readonly allowDown?: readonly number[];
  readonly controller?: string;
  readonly controllerIds?: readonly number[];
}

export function checkCommand(): Command {
  return zooKeeperVerb("check")
    .description("say whether a cluster can be migrated; only reads, and needs no Pontoon node")
    .addOption(allowDownOption())
    .option(
      "--controller-ids <ID,...>",
      "ids that you mean to give the controllers; `init` picks free ones",
      parseNodeIds,
    )
    .option("--controller <FILE>", "a controller's file: try its logins, and compare it with the brokers")
    .addHelpText(
      "after",
      examples(
        "pontoon migrate check --config server.properties",
        "pontoon migrate check --zookeeper zk1:2181,zk2:2181/kafka --allow-down 4 --json",
      ),
    )
    .action(check);
}

async function check(flags: Flags): Promise<void> {
  const settings = await settingsOf(flags);
  const { listenerNamesOf } = await import("../../migration/preflight/carried-settings.ts");
  const { withZooKeeper, zooKeeperConfigOf } = await import("../../migration/zookeeper/connect.ts");
  const { askForClients } = await import("../../migration/zookeeper/four-letters.ts");
  const { Passwords } = await import("../../migration/zookeeper/passwords.ts");
  const { readClusterId } = await import("../../migration/zookeeper/cluster-id.ts");
  const { runPreflight } = await import("../../migration/preflight/preflight.ts");
  const { dialOf } = await import("../../migration/preflight/broker-logins.ts");
  const { tlsOptionsOf } = await import("../../migration/zookeeper/security.ts");
  const config = zooKeeperConfigOf(settings);
  const { allowDown = [], controllerIds = [] } = flags;
  const fromFile =
    flags.config === undefined
      ? {}
      : { ...listenerNamesOf(settings.properties), passwords: new Passwords(settings), brokerSettings: settings };
  const controllerSettings = flags.controller === undefined ? undefined : Settings.fromFile(flags.controller);

  const tls = await tlsOptionsOf(config);
  const zookeeperClients = await Promise.all(config.servers.map((server) => askForClients(server, tls)));
  const preflight = await withZooKeeper(config, async (zookeeper) => {
    await readClusterId(zookeeper, config);
    const dial = await dialOf(controllerSettings ?? settings, "pontoon-preflight");
    return runPreflight({
      zookeeper,
      dial,
      ...fromFile,
      controllerSettings,
      controllerIds,
      allowDown,
      zookeeperClients,
    });
  });
  report(flags, preflight, renderFindings(preflight));
  if (!preflight.passed) process.exitCode = EXIT_CODES.failed;
}
