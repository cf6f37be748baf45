import { existsSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { OperatorError } from "../../src/base/errors.ts";
import { cached, cachePath } from "./cache.ts";
import { type Download, fetchJars, jarsIn } from "./maven.ts";
import { findOnPath } from "./toolchain.ts";

/** The last release with ZooKeeper mode. */
export const LEGACY_VERSION = "3.9.1";
export const STOCK_VERSION = "4.2.1";

export interface KafkaRelease {
  readonly version: string;
  readonly jars: readonly string[];
}

/** A version such as `3.9.1`, to be fetched when first needed, or jars that are already at hand. */
export type ReleaseChoice = string | KafkaRelease;

export function isCached(version: string): boolean {
  return existsSync(cachePath(`kafka-${version}`));
}

/** Whether `resolveRelease` has the means: the jars in the cache, or Maven. */
export function canResolve(version: string): boolean {
  return isCached(version) || findOnPath("mvn") !== undefined;
}

export function requireVersion(text: string): string {
  if (/^\d{1,3}\.\d{1,3}\.\d{1,3}$/.test(text)) return text;
  throw new OperatorError(
    `${JSON.stringify(text)} is not a Kafka release.`,
    `Give all three numbers, such as ${LEGACY_VERSION}.`,
    "usage",
  );
}

export function compareVersions(a: string, b: string): number {
  return a.localeCompare(b, "en", { numeric: true });
}

export function oldestOf(releases: readonly KafkaRelease[]): KafkaRelease {
  return releases.reduce((oldest, release) =>
    compareVersions(release.version, oldest.version) < 0 ? release : oldest,
  );
}

export async function resolveRelease(choice: ReleaseChoice): Promise<KafkaRelease> {
  if (typeof choice !== "string") return choice;
  const version = requireVersion(choice);
  const folder = await cached(`kafka-${version}`, (workspace) => fetchJars(kafkaDownload(version), workspace));
  return { version, jars: jarsIn(folder) };
}

/** An unpacked Apache Kafka download. */
export function releaseFromHome(home: string): KafkaRelease {
  const libs = resolve(home, "libs");
  const jars = existsSync(libs) && statSync(libs).isDirectory() ? jarsIn(libs) : [];
  const versions = new Set(jars.flatMap((jar) => /kafka_2\.1\d-(\d+\.\d+\.\d+)\.jar$/.exec(jar)?.[1] ?? []));
  const [version] = versions;
  if (version !== undefined && versions.size === 1) return { version, jars };
  throw new OperatorError(
    version === undefined
      ? `${home} is not a Kafka home: it has no libs/kafka_2.13-VERSION.jar.`
      : `${libs} mixes the jars of Kafka ${[...versions].join(" and ")}.`,
    "Give the folder of one unpacked Apache Kafka download, the one that holds bin and libs.",
    "usage",
  );
}

/** A release of ZooKeeper by itself, for one that no Kafka release ships. */
export async function resolveZooKeeper(version: string): Promise<KafkaRelease> {
  const dependencies = [
    { artifact: "org.apache.zookeeper:zookeeper", version },
    // ZooKeeper leaves these to whoever embeds it.
    { artifact: "io.dropwizard.metrics:metrics-core", version: "4.1.12.1" },
    { artifact: "org.xerial.snappy:snappy-java", version: "1.1.10.5" },
  ];
  const download = { title: `ZooKeeper ${version}`, dependencies, alternative: "leave --zookeeper-release out" };
  return { version, jars: jarsIn(await cached(`zookeeper-${version}`, (workspace) => fetchJars(download, workspace))) };
}

export function zooKeeperVersionIn({ jars }: KafkaRelease): string {
  return jars.flatMap((jar) => /zookeeper-(\d+\.\d+\.\d+)\.jar$/.exec(jar)?.[1] ?? [])[0] ?? "unknown";
}

function kafkaDownload(version: string): Download {
  // Kafka Connect is half of the tools' jars, and nothing here runs it.
  const exclusions = ["api", "json", "runtime"].map((part) => `org.apache.kafka:connect-${part}`);
  return {
    title: `Kafka ${version}`,
    dependencies: [
      { artifact: "org.apache.kafka:kafka_2.13", version },
      { artifact: "org.apache.kafka:kafka-tools", version, exclusions },
    ],
    alternative: "give an unpacked Kafka download with --kafka-home",
  };
}
