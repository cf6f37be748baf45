import { Command, Option } from "commander";
import type { ListenerNames } from "../../migration/preflight/carried-settings.ts";
import type { ZooKeeperConfig } from "../../migration/zookeeper/connect.ts";
import type { Passwords } from "../../migration/zookeeper/passwords.ts";
import { OperatorError } from "../../src/base/errors.ts";
import { Settings } from "../../src/base/settings.ts";
import { EXIT_CODES } from "../exit-codes.ts";
import { allowDownOption, examples, jsonOption } from "../options.ts";
import { report } from "../output.ts";
import { renderFindings } from "./findings.ts";

interface Flags {
  readonly config?: string;
  readonly zookeeper?: string;
  readonly allowDown?: readonly number[];
  readonly json?: boolean;
}

export function checkCommand(): Command {
  return new Command("check")
    .description("say whether a cluster can be migrated; only reads, and needs no Pontoon node")
    .option("--config <FILE>", "a broker's own server.properties")
    .addOption(new Option("--zookeeper <ZK>", "in place of --config: HOST:PORT,...[/CHROOT]").conflicts("config"))
    .addOption(allowDownOption())
    .addOption(jsonOption())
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
  const { config, listenerNames, passwords } = await clusterOf(flags);
  const { withZooKeeper } = await import("../../migration/zookeeper/connect.ts");
  const { readClusterId } = await import("../../migration/zookeeper/cluster-id.ts");
  const { runPreflight } = await import("../../migration/preflight/preflight.ts");
  const { tcpDial } = await import("../../src/network/client.ts");

  const preflight = await withZooKeeper(config, async (zookeeper) => {
    await readClusterId(zookeeper, config);
    const dial = tcpDial("pontoon-preflight");
    return runPreflight({
      zookeeper,
      dial,
      ...listenerNames,
      passwords,
      controllerIds: [],
      allowDown: flags.allowDown ?? [],
    });
  });
  report(flags, preflight, renderFindings(preflight));
  if (!preflight.passed) process.exitCode = EXIT_CODES.failed;
}

async function clusterOf(
  flags: Flags,
): Promise<{ config: ZooKeeperConfig; listenerNames?: ListenerNames; passwords?: Passwords }> {
  const { parseZooKeeperConnect, zooKeeperConfigOf } = await import("../../migration/zookeeper/connect.ts");
  const { listenerNamesOf } = await import("../../migration/preflight/carried-settings.ts");
  if (flags.config !== undefined) {
    const { Passwords } = await import("../../migration/zookeeper/passwords.ts");
    const settings = Settings.fromFile(flags.config);
    return {
      config: zooKeeperConfigOf(settings),
      listenerNames: listenerNamesOf(settings.properties),
      passwords: new Passwords(settings),
    };
  }
  if (flags.zookeeper === undefined || !parseZooKeeperConnect(flags.zookeeper)) {
    throw new OperatorError(
      flags.zookeeper === undefined
        ? "No cluster was named."
        : `${JSON.stringify(flags.zookeeper)} is not a ZooKeeper address.`,
      "Give --config a broker's server.properties, or --zookeeper HOST:PORT,... with any chroot once, at the end.",
      "usage",
    );
  }
  return { config: zooKeeperConfigOf(new Settings(new Map([["zookeeper.connect", flags.zookeeper]]), "--zookeeper")) };
}
