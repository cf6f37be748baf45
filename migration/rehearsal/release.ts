import { existsSync, readdirSync, rmSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { OperatorError } from "../../src/base/errors.ts";
import { cached, cachePath } from "./cache.ts";
import { findOnPath, requireJava } from "./toolchain.ts";
import type { Workspace } from "./workspace.ts";

/** The last release with ZooKeeper mode. */
export const LEGACY_VERSION = "3.9.1";
export const STOCK_VERSION = "4.2.1";

const FETCH_TIMEOUT_MS = 30 * 60_000;
const COPY_DEPENDENCIES = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies";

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

export async function resolveRelease(choice: ReleaseChoice): Promise<KafkaRelease> {
  if (typeof choice !== "string") return choice;
  const version = requireVersion(choice);
  const folder = await cached(`kafka-${version}`, (workspace, out) => fetchJars(version, workspace, out));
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

function jarsIn(folder: string): string[] {
  const names = readdirSync(folder).filter((name) => name.endsWith(".jar"));
  return names.sort().map((name) => join(folder, name));
}

async function fetchJars(version: string, workspace: Workspace, out: string): Promise<void> {
  requireJava();
  const maven = findOnPath("mvn");
  if (!maven) {
    throw new OperatorError(
      `Fetching Kafka ${version} needs Maven, and there is no \`mvn\` on PATH.`,
      "Install Maven (on Debian: apt install maven), or give an unpacked Kafka download with --kafka-home.",
    );
  }
  workspace.write("pom.xml", pomFor(version));
  const { exitCode, stdout, stderr } = await workspace.run(
    "mvn",
    // Without -U, Maven remembers a failed download for a day.
    { program: maven, args: ["-B", "-q", "-U", COPY_DEPENDENCIES, "-DincludeScope=runtime", "-DoutputDirectory=out"] },
    { timeoutMs: FETCH_TIMEOUT_MS },
  );
  if (exitCode !== 0) {
    const output = stripVTControlCharacters(`${stdout}\n${stderr}`).trim();
    const cause = /^\[ERROR\] (.+)/m.exec(output)?.[1] ?? output.split("\n")[0] ?? "";
    throw new OperatorError(
      `Maven could not fetch Kafka ${version}: ${cause.replace(/ -> \[Help 1\]$/, "").slice(0, 500)}`,
      "Check that the release exists and that Maven can reach its repository, or use --kafka-home.",
    );
  }
  // Some releases bring a logging binding of their own, which would compete with the simple one.
  for (const jar of jarsIn(out)) if (/(slf4j-(log4j12|reload4j)|log4j-slf4j)[^/]*$/.test(jar)) rmSync(jar);
}

function pomFor(version: string): string {
  const artifact = (group: string, name: string): string =>
    `<groupId>${group}</groupId><artifactId>${name}</artifactId>`;
  // Kafka Connect is half of the tools' jars, and nothing here runs it.
  const connect = ["api", "json", "runtime"].map((part) => artifact("org.apache.kafka", `connect-${part}`));
  return `<project>
  <modelVersion>4.0.0</modelVersion>
  ${artifact("pontoon", "kafka-jars")}<version>1</version>
  <dependencies>
    <dependency>${artifact("org.apache.kafka", "kafka_2.13")}<version>${version}</version></dependency>
    <dependency>
      ${artifact("org.apache.kafka", "kafka-tools")}<version>${version}</version>
      <exclusions>${connect.map((excluded) => `<exclusion>${excluded}</exclusion>`).join("")}</exclusions>
    </dependency>
    <dependency>${artifact("org.slf4j", "slf4j-simple")}<version>1.7.36</version></dependency>
  </dependencies>
</project>
`;
}
