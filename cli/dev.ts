import { Command } from "commander";
import { examples } from "./examples.ts";
import { addOverride, type Overrides, wholeNumber } from "./options.ts";
import { report } from "./output.ts";
import { runUntilStopped } from "./until-stopped.ts";

const MAX_BROKERS = 20;
const USUAL_PORT = 9092;
const USUAL_CONTROL_PORT = 9094;
const LAST_PORT = 65_535;

interface DevFlags {
  readonly port: number;
  readonly controlPort?: number;
  readonly brokers?: number;
  readonly data?: string;
  readonly override?: Overrides;
  readonly json?: boolean;
}

export function devCommand(): Command {
  return new Command("dev")
    .option(
      "--port <port>",
      "the first broker's port; 0 takes any free ones",
      wholeNumber(0, LAST_PORT - MAX_BROKERS),
      USUAL_PORT,
    )
    .option(
      "--brokers <count>",
      "how many brokers (default: 1, or as many as --data holds)",
      wholeNumber(1, MAX_BROKERS),
    )
    .option(
      "--control-port <port>",
      "the gRPC port (default: 9094 if it is free and --port is 9092, or else any)",
      wholeNumber(0, LAST_PORT),
    )
    .option("--data <dir>", "keep the cluster in this folder; otherwise it is removed at the end")
    .option("--override <key=value>", "give every node this setting; may be repeated", addOverride)
    .option("--json", "print the addresses as JSON")
    .addHelpText(
      "after",
      examples("pontoon dev", "pontoon dev --brokers 3 --data ./kafka-data", "pontoon dev --override num.partitions=4"),
    )
    .action(runDev);
}

async function runDev({ port, controlPort, brokers, data, override, json }: DevFlags): Promise<void> {
  const [{ createLogger }, { startDevCluster }] = await Promise.all([
    import("../src/base/logger.ts"),
    import("../src/node/dev-cluster.ts"),
  ]);
  await runUntilStopped(async (lifetime) => {
    const cluster = await startDevCluster({
      ...lifetime,
      port,
      controlPort: controlPort ?? (port === USUAL_PORT ? USUAL_CONTROL_PORT : 0),
      controlMayMove: controlPort === undefined,
      brokers,
      directory: data,
      overrides: override,
      logger: createLogger("warn"),
    });
    const { bootstrap, control, consoleUrl, directory } = cluster;
    report({ json }, { bootstrap, control, console: consoleUrl, directory }, [
      `Ready. Bootstrap servers: ${bootstrap}`,
      `For \`pontoon topics\` and its like: export PONTOON_CONTROL=${control}`,
      `Console: ${consoleUrl}`,
      data === undefined
        ? "Stop it with Ctrl-C, which removes its data."
        : `Stop it with Ctrl-C. Its data stays in ${directory}.`,
    ]);
    return cluster;
  });
}
