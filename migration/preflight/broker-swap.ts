// Plans a stopped broker's move between ZooKeeper mode, Pontoon and Kafka in KRaft mode.

import * as fs from "node:fs";
import { join, resolve } from "node:path";
import { OperatorError } from "../../src/base/errors.ts";
import { formatProperties, parseProperties, readPropertiesText } from "../../src/base/properties.ts";
import { Settings } from "../../src/base/settings.ts";
import { configuredNodeIdOf } from "../../src/node/broker-keys.ts";
import { LOG_IDENTITY_FILE } from "../../src/node/log-identity.ts";
import { logFolderIn } from "../../src/raft/metadata-log.ts";
import { ID_FILE, SET_ASIDE_PREFIX } from "../../src/storage/data/directory-files.ts";
import { nativeKRaftText, toEitherBroker, toKRaftMode, toZooKeeperMode } from "./broker-config.ts";
import { type LogDirectory, readLogDirectories } from "./broker-directories.ts";
import {
  type ClusterFacts,
  identityRefusals,
  phaseRefusals,
  pontoonRefusals,
  readinessRefusals,
  type SwapTarget,
} from "./broker-guards.ts";
import { someOf, stillRunning } from "./refusals.ts";
import { explainingFileErrors, type Plan, replaceFile, type Step, settingChanges, writeConfig } from "./swap-plan.ts";

export interface SwapRequest {
  readonly config: string;
  readonly to: SwapTarget;
  readonly out: string;
  /** The absolute path of the broker's JAAS file. */
  readonly jaas?: string;
}

export interface SwapPlan extends Plan {
  readonly brokerId: number;
  /** The broker's settings before any swap: in ZooKeeper mode, if it ever ran in that. */
  readonly settings: Settings;
  /** Those that it will next start with. */
  readonly next: Settings;
}

/** Only reads. */
export function planSwap({ config, to, out, jaas }: SwapRequest, cluster: ClusterFacts): SwapPlan {
  return explainingFileErrors(() => {
    const text = readPropertiesText(config);
    const nativeText = to === "zookeeper" ? undefined : nativeKRaftText(text, config);
    const firstText = nativeText ?? toZooKeeperMode(text, config);
    const settings = new Settings(parseProperties(firstText), config);
    const directories = readLogDirectories(settings);
    const brokerId = brokerIdOf(settings, directories);
    let nextText = firstText;
    if (to !== "zookeeper") {
      nextText = nativeText
        ? toEitherBroker(firstText, config, brokerId, to, jaas)
        : toKRaftMode(firstText, config, brokerId, cluster, jaas);
    }
    const next = new Settings(parseProperties(nextText), config);
    // Once the broker has run upgraded, its copy of the metadata log is current, and a repeat must leave it alone.
    const upgraded =
      cluster.brokers.some(({ id, kind }) => id === brokerId && kind !== "legacy") ||
      (cluster.phase === "finalized" && parseProperties(text).has("process.roles"));
    const leaving = to !== "zookeeper" && !upgraded;
    const becomesStock = to === "kafka" && !cluster.brokers.some(({ id, kind }) => id === brokerId && kind === "stock");
    const locked = directories.find((directory) => directory.inUse);
    return {
      brokerId,
      settings,
      next,
      changes: settingChanges(parseProperties(text), next.properties),
      steps: [
        ...(leaving ? directories.flatMap(deleteMetadataLog) : []),
        ...(to === "zookeeper" ? directories.flatMap((each) => restoreMeta(each, directories.length)) : []),
        ...(to === "kafka" ? directories.flatMap(keepDirectoryId) : []),
        writeConfig(resolve(out), nextText, config),
      ],
      warnings: to === "zookeeper" ? directories.flatMap(strayWarnings) : [],
      running: locked && stillRunning("Broker", brokerId, locked.path),
      refusals: [
        ...directories.flatMap((directory) => [...identityRefusals(directory, brokerId, cluster.clusterId)]),
        ...phaseRefusals(to, cluster),
        ...(to === "pontoon" ? pontoonRefusals(next) : []),
        ...(becomesStock ? directories.flatMap((directory) => [...readinessRefusals(directory)]) : []),
      ],
    };
  });
}

/** An id that Kafka generated is only in meta.properties. */
function brokerIdOf(settings: Settings, directories: readonly LogDirectory[]): number {
  const id = configuredNodeIdOf(settings) ?? directories.find(({ meta }) => meta)?.brokerId;
  if (id !== undefined) return id;
  throw new OperatorError(
    `${settings.source} has no broker.id, and there is no meta.properties in ${someOf(directories.map((d) => d.path))}.`,
    "Run this on the broker's own machine, with the config that the broker runs with.",
  );
}

/** A copy from an earlier attempt belongs to a history that may no longer hold, and the broker would replay it. */
function deleteMetadataLog({ path }: LogDirectory): Step[] {
  const leftovers = [
    { file: logFolderIn(path), what: "an old copy of the metadata log" },
    { file: join(path, LOG_IDENTITY_FILE), what: "which names an old metadata log" },
  ];
  return leftovers
    .filter(({ file }) => fs.existsSync(file))
    .map(({ file, what }) => ({
      description: `Delete ${file}, ${what}`,
      run: () => fs.rmSync(file, { recursive: true, force: true }),
    }));
}

/** ZooKeeper mode refuses version 1 and, through Kafka 3.6, files that differ between a broker's directories. */
function restoreMeta({ meta, brokerId }: LogDirectory, directoryCount: number): Step[] {
  if (!meta) return [];
  const differs = directoryCount > 1 && meta.properties.has("directory.id");
  if (meta.optional("version") !== "1" && !differs) return [];
  const properties = new Map([...meta.properties, ["version", "0"], ["broker.id", String(brokerId)]]);
  properties.delete("node.id");
  properties.delete("directory.id");
  const run = (): void => replaceFile(meta.source, formatProperties(properties), meta.source);
  return [{ description: `Rewrite ${meta.source} as ZooKeeper mode needs it`, run }];
}

/** The log places replicas by this id. Under one that Kafka made up, they would all seem to be on a lost disk. */
function keepDirectoryId({ path, meta }: LogDirectory): Step[] {
  const file = join(path, ID_FILE);
  if (!meta || meta.properties.has("directory.id") || !fs.existsSync(file)) return [];
  const properties = new Map([...meta.properties, ["directory.id", fs.readFileSync(file, "utf8").trim()]]);
  const run = (): void => replaceFile(meta.source, formatProperties(properties), meta.source);
  return [{ description: `Copy the directory's id from ${file} to ${meta.source}`, run }];
}

function strayWarnings({ path, subdirectories }: LogDirectory): string[] {
  const strays = subdirectories.filter((name) => name.endsWith("-stray"));
  if (strays.length === 0) return [];
  const keepers = strays.filter((name) => name.startsWith(SET_ASIDE_PREFIX));
  return [
    `Kafka before 3.6.1 does not start until these are moved out of ${path}: ${someOf(strays)}.`,
    ...keepers.map((name) => `Keep ${name} when you move it: it holds the partitions that Pontoon set aside.`),
  ];
}
