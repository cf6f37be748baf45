import { resolve } from "node:path";
import { Command, InvalidArgumentError } from "commander";
import { type Address, formatAddress, parseAddress } from "../../src/base/address.ts";
import { Settings, splitList } from "../../src/base/settings.ts";
import { examples } from "../examples.ts";
import { jsonOption } from "../options.ts";
import { count, progress, report, table } from "../output.ts";
import { type JaasFlags, jaasOption, withJaas } from "./jaas.ts";

const DEFAULT_QUORUM_PORT = 9093;

interface Flags extends JaasFlags {
  readonly config: string;
  readonly controllers: readonly Address[];
  readonly out: string;
  readonly dataDir?: string;
  readonly allowUnauthenticated?: boolean;
  readonly json?: boolean;
}

export function initCommand(): Command {
  const ports = `PORT (default ${DEFAULT_QUORUM_PORT}) to PORT+2, and one more for each listener of the brokers`;
  return new Command("init")
    .description("write a config file for each controller; changes nothing in the cluster")
    .requiredOption("--config <FILE>", "a broker's own server.properties")
    .requiredOption("--controllers <HOST[:PORT],...>", `where they will run; each takes ${ports}`, parseControllers)
    .requiredOption("--out <DIR>", "where to write controller-<id>.properties", parseDirectory)
    .option("--data-dir <DIR>", "where each keeps its controller-<id>-data (default: --out)", parseDirectory)
    .option("--allow-unauthenticated", "if the control port can have no login, open it to other hosts all the same")
    .addOption(jaasOption())
    .addOption(jsonOption())
    .addHelpText(
      "after",
      examples(
        "pontoon migrate init --config server.properties --controllers c1,c2,c3 --out conf --data-dir /var/lib/pontoon",
        "pontoon migrate init --config server.properties --controllers localhost:9193,localhost:9293,localhost:9393 --out try",
      ),
    )
    .action(init);
}

function parseControllers(text: string, earlier: readonly Address[] = []): Address[] {
  const items = splitList(text);
  if (items.length === 0) throw new InvalidArgumentError("Give at least one HOST or HOST:PORT.");
  const addresses = items.map((item) => {
    const address = parseAddress(item, DEFAULT_QUORUM_PORT);
    if (!address?.port) throw new InvalidArgumentError(`${item} is not HOST or HOST:PORT.`);
    // A bare number is a port given without its host.
    if (/^(\d*|0\.0\.0\.0|::)$/.test(address.host)) {
      throw new InvalidArgumentError(`${item} names no host that other nodes can call.`);
    }
    return address;
  });
  return [...earlier, ...addresses];
}

function parseDirectory(text: string): string {
  if (text === "") throw new InvalidArgumentError("Give a directory.");
  return resolve(text);
}

async function init(flags: Flags): Promise<void> {
  const { withZooKeeper, zooKeeperConfigOf } = await import("../../migration/zookeeper/connect.ts");
  const { planControllers, surveyCluster } = await import("../../migration/preflight/controller-plan.ts");
  const { controllerConfigText, writeNewConfigs } = await import("../../migration/preflight/controller-config.ts");
  const { formatVoters } = await import("../../src/node/config.ts");
  const { controlAccessOf } = await import("../../migration/preflight/control-access.ts");
  const { surveyLogins } = await import("../../migration/preflight/broker-logins.ts");

  const broker = withJaas(Settings.fromFile(flags.config), flags);
  const config = zooKeeperConfigOf(broker);
  const cluster = await withZooKeeper(config, (zookeeper) => surveyCluster(zookeeper, config));
  const planned = planControllers(cluster, broker, flags.controllers);
  const voters = formatVoters(planned.map(({ id, quorum }) => ({ id, ...quorum })));
  const { principal, warnings } = await surveyLogins(
    broker,
    planned.flatMap(({ gateway }) => gateway),
  );
  const access = controlAccessOf(broker, planned, flags.allowUnauthenticated ?? false);
  const files = planned.map((controller) => {
    const logDir = resolve(flags.dataDir ?? flags.out, `controller-${controller.id}-data`);
    const text = controllerConfigText({ cluster, broker, principal, control: access, controller, voters, logDir });
    return { controller, text, path: resolve(flags.out, `controller-${controller.id}.properties`) };
  });
  const written = writeNewConfigs(files);

  if (planned.length < 3) progress("Warning: with fewer than three controllers, losing one stops the quorum.");
  for (const warning of [...warnings, ...access.warnings]) progress(`Warning: ${warning}`);
  const controllers = files.map(({ controller, path }) => ({
    id: controller.id,
    file: path,
    controlAddress: formatAddress(access.addressOf(controller)),
  }));
  const control = controllers.map(({ controlAddress }) => controlAddress).join(",");
  const rows = files.map(({ controller, path }) => [
    `  ${controller.id}`,
    controller.quorum.host,
    path,
    written.includes(path) ? "written" : "unchanged",
  ]);
  report(flags, { clusterId: cluster.clusterId, voters, control, controllers }, [
    `${count(planned.length, "controller")} for cluster ${cluster.clusterId}:`,
    ...table(rows),
    "",
    "Next: run `pontoon start FILE` with each file on its host, and then",
    `  pontoon migrate start --control ${control}`,
  ]);
}
