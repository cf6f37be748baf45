import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { OperatorError } from "../../src/base/errors.ts";
import { packagePath } from "../../src/base/package.ts";
import { cached } from "./cache.ts";
import type { Command } from "./child.ts";
import { useArchiveFlags } from "./class-archive.ts";
import { compareVersions, type KafkaRelease, type ReleaseChoice, resolveRelease } from "./release.ts";
import { requireJava } from "./toolchain.ts";
import { type RunResult, Workspace } from "./workspace.ts";

export const JAVA_DIR = packagePath("migration", "rehearsal", "java");

/** Many short-lived JVMs share few cores, so start-up counts for more than peak speed. */
const LIGHT_JVM = [
  "-XX:TieredStopAtLevel=1",
  "-XX:+UseSerialGC",
  "-XX:-UsePerfData",
  "-Xms96m",
  "-Xmx512m",
  "-Djava.awt.headless=true",
  "-Djava.net.preferIPv4Stack=true",
  // Compression libraries unpack themselves here; the working directory is the workspace.
  "-Djava.io.tmpdir=.",
];

export interface JavaOptions {
  /** Added to the release's jars. */
  readonly classpath?: readonly string[];
  readonly jvmArgs?: readonly string[];
  readonly logLevel?: "INFO" | "WARN";
}

export function javaCommand(
  release: KafkaRelease,
  className: string,
  args: readonly string[],
  { classpath = [], jvmArgs = [], logLevel = "INFO" }: JavaOptions = {},
): Command {
  // Fetched jars log through slf4j-simple; a Kafka home through Log4j 1 or, from 4.0, Log4j 2.
  const logging = [
    `-Dorg.slf4j.simpleLogger.defaultLogLevel=${logLevel}`,
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    "-Dorg.slf4j.simpleLogger.dateTimeFormat=HH:mm:ss.SSS",
    "-Dorg.slf4j.simpleLogger.showThreadName=false",
    compareVersions(release.version, "4") < 0
      ? `-Dlog4j.configuration=${pathToFileURL(join(JAVA_DIR, "log4j.properties"))}`
      : `-Dorg.apache.logging.log4j.level=${logLevel}`,
    `-Dpontoon.log.level=${logLevel}`,
  ];
  return {
    program: requireJava(),
    args: [...LIGHT_JVM, ...useArchiveFlags(release), ...logging, ...jvmArgs, className, ...args],
    env: { CLASSPATH: [...release.jars, ...classpath].join(delimiter) },
  };
}

/** Runs one of Apache's command-line tools, such as `kafka.tools.DumpLogSegments`. Give it absolute paths. */
export async function runTool(choice: ReleaseChoice, className: string, args: readonly string[]): Promise<RunResult> {
  const command = javaCommand(await resolveRelease(choice), className, args, { logLevel: "WARN" });
  return Workspace.use({}, (workspace) => workspace.run(className, command));
}

/** Compiles Java sources against a release, once, and returns the folder of their classes. */
export function compile(release: KafkaRelease, sources: readonly string[]): Promise<string> {
  const hash = createHash("sha256");
  for (const source of sources) hash.update(readFileSync(source));
  return cached(`classes-${release.version}-${hash.digest("hex").slice(0, 16)}`, async (workspace, out) => {
    const options = ["-proc:none", "-nowarn", "-source", "17", "-target", "17", "-d", out];
    const { exitCode, stderr } = await workspace.run(
      "javac",
      javaCommand(release, "com.sun.tools.javac.Main", [...options, ...sources]),
    );
    if (exitCode !== 0) {
      throw new OperatorError(
        `Pontoon's client programs do not compile against Kafka ${release.version}:\n${stderr.trim()}`,
        "Use the complete jars of an Apache Kafka release.",
      );
    }
  });
}
