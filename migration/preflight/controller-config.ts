import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { formatAddress, formatListener } from "../../src/base/address.ts";
import { messageOf, OperatorError, systemCodeOf } from "../../src/base/errors.ts";
import { formatProperties, parseProperties, readProperties } from "../../src/base/properties.ts";
import type { Settings } from "../../src/base/settings.ts";
import { QUORUM_USERS_KEY } from "../../src/security/acls/config.ts";
import { formatZooKeeperConnect } from "../zookeeper/connect.ts";
import {
  authorizationOf,
  isSecretKey,
  listenerSecurityOf,
  sharedSettingsOf,
  zooKeeperLoginOf,
} from "./carried-security.ts";
import { controllerDefaultsOf, listenerNamesOf } from "./carried-settings.ts";
import type { ControlAccess } from "./control-access.ts";
import type { ClusterSurvey, PlannedController } from "./controller-plan.ts";
import { Sample } from "./sample.ts";

export interface ConfigInputs {
  readonly cluster: ClusterSurvey;
  /** Only what a controller needs is taken from it. */
  readonly broker: Settings;
  /** Whom the controllers will log in to each other as. */
  readonly principal: string | undefined;
  readonly control: ControlAccess;
  readonly controller: PlannedController;
  readonly voters: string;
  readonly logDir: string;
}

export function controllerConfigText(inputs: ConfigInputs): string {
  const { cluster, broker, principal, control, controller, voters, logDir } = inputs;
  const authorization = authorizationOf(broker);
  const { interBrokerListenerName, controlPlaneListenerName } = listenerNamesOf(broker.properties);
  return [
    section("A Pontoon controller. Run it with `pontoon start` and this file.", {
      "process.roles": "controller",
      "node.id": controller.id,
      "cluster.id": cluster.clusterId,
    }),
    section("The quorum. The list of voters must be the same on every controller.", {
      "controller.quorum.voters": voters,
      "controller.listener.names": controller.quorum.name,
      listeners: formatListener(controller.quorum),
    }),
    section("The cluster's metadata will live here. It needs a disk that lasts.", { "metadata.log.dir": logDir }),
    section(`For the \`pontoon\` command (--control). ${control.comment}`, {
      "pontoon.control.listener": formatAddress(control.addressOf(controller)),
      ...control.settings,
    }),
    section("ZooKeeper, until the migration is finalized.", {
      "zookeeper.connect": formatZooKeeperConnect(cluster.zookeeper),
      "zookeeper.session.timeout.ms": cluster.zookeeper.sessionTimeoutMs,
      "zookeeper.connection.timeout.ms": cluster.zookeeper.connectionTimeoutMs,
      ...Object.fromEntries(zooKeeperLoginOf(broker)),
    }),
    section("Where the controller calls brokers that are in ZooKeeper mode.", {
      "inter.broker.listener.name": interBrokerListenerName,
      "control.plane.listener.name": controlPlaneListenerName,
    }),
    section(
      "Those brokers and their clients call the controller here, under each of the brokers' listener names.\n" +
        "If they reach this host by another address, give that in pontoon.gateway.advertised.listeners.",
      { "pontoon.gateway.listeners": controller.gateway.map(formatListener).join(",") },
    ),
    section(
      "The brokers' defaults, which the controller now applies. Preflight fails if they differ from the brokers'.",
      Object.fromEntries(controllerDefaultsOf(broker)),
    ),
    section(
      "The brokers' TLS and logins. The quorum's listener is a twin of the inter-broker one.\n" +
        "Any keystore must be on this host, with a certificate that names this host.",
      Object.fromEntries(
        listenerSecurityOf(
          broker,
          controller.gateway.map(({ name }) => name),
          controller.quorum.name,
        ),
      ),
    ),
    section("The brokers' authorizer. Quorum users may vote before the ACLs are known, and get nothing else by it.", {
      ...Object.fromEntries(authorization),
      [QUORUM_USERS_KEY]: authorization.length > 0 ? principal : undefined,
    }),
    section(
      "For the brokers' dynamic passwords, delegation tokens and quotas.",
      Object.fromEntries(sharedSettingsOf(broker)),
    ),
  ]
    .filter((text) => text !== "")
    .join("\n");
}

/** Empty if there is no value. */
function section(comment: string, values: Readonly<Record<string, string | number | undefined>>): string {
  const entries = Object.entries(values).flatMap(([key, value]) =>
    value === undefined ? [] : [[key, String(value)] as const],
  );
  return entries.length === 0 ? "" : `${comment.replace(/^/gm, "# ")}\n${formatProperties(entries)}`;
}

export interface ConfigFile {
  readonly path: string;
  readonly text: string;
}

/** Writes all of the files that are missing, or none, and gives their paths. It never changes a file that exists. */
export function writeNewConfigs(files: readonly ConfigFile[]): string[] {
  const missing = files.filter(({ path }) => !existsSync(path));
  for (const file of files) if (!missing.includes(file)) refuseIfDifferent(file);
  const written: string[] = [];
  for (const { path, text } of missing) {
    try {
      mkdirSync(dirname(path), { recursive: true });
      const mode = [...parseProperties(text).keys()].some(isSecretKey) ? 0o600 : undefined;
      writeFileSync(path, text, { flag: "wx", encoding: "latin1", mode });
      written.push(path);
    } catch (error) {
      // A full disk leaves a part of the file, which a second run would take for the operator's own.
      if (systemCodeOf(error) === "ENOSPC") written.push(path);
      for (const undone of written) rmSync(undone, { force: true });
      throw new OperatorError(
        `Cannot write ${path}: ${messageOf(error)}.`,
        "Give --out a directory that you can write.",
      );
    }
  }
  return written;
}

function refuseIfDifferent({ path, text }: ConfigFile): void {
  const [found, wanted] = [readProperties(path), parseProperties(text)];
  const keys = [...new Set([...wanted.keys(), ...found.keys()])].filter((key) => found.get(key) !== wanted.get(key));
  if (keys.length === 0) return;
  throw new OperatorError(
    `${path} exists, and differs in ${Sample.of(keys)}. Nothing was written.`,
    "Give --out another directory, or delete the old files if no controller has run on them.",
    "refused",
  );
}
