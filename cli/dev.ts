import { Command, InvalidArgumentError } from "commander";
import { examples } from "./options.ts";
import { report } from "./output.ts";
import { runUntilStopped } from "./until-stopped.ts";

const MAX_BROKERS = 20;
const LAST_PORT = 65_535;

interface DevFlags {
  readonly port: number;
  readonly brokers?: number;
  readonly data?: string;
  readonly json?: boolean;
}

export function devCommand(): Command {
  return new Command("dev")
    .description("run a cluster without ZooKeeper on this machine, until it is stopped")
    .option(
      "--port <port>",
      "the first broker's port; 0 takes any free ones",
      wholeNumber(0, LAST_PORT - MAX_BROKERS),
      9092,
    )
    .option(
      "--brokers <count>",
      "how many brokers (default: 1, or as many as --data holds)",
      wholeNumber(1, MAX_BROKERS),
    )
    .option("--data <dir>", "keep the cluster in this folder; otherwise it is removed at the end")
    .option("--json", "print the address as JSON")
    .addHelpText("after", examples("pontoon dev", "pontoon dev --brokers 3 --data ./kafka-data"))
    .action(runDev);
}

function wholeNumber(min: number, max: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from ${min} to ${max}.`);
  };
}

async function runDev({ port, brokers, data, json }: DevFlags): Promise<void> {
  const [{ createLogger }, { startDevCluster }] = await Promise.all([
    import("../src/base/logger.ts"),
    import("../src/node/dev-cluster.ts"),
  ]);
  await runUntilStopped(async (lifetime) => {
    const cluster = await startDevCluster({
      ...lifetime,
      port,
      brokers,
      directory: data,
      logger: createLogger("warn"),
    });
    const { bootstrap, directory } = cluster;
    report({ json }, { bootstrap, directory }, [
      `Ready. Bootstrap servers: ${bootstrap}`,
      data === undefined
        ? "Stop it with Ctrl-C, which removes its data."
        : `Stop it with Ctrl-C. Its data stays in ${directory}.`,
    ]);
    return cluster;
  });
}
