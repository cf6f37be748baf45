import { spawnSync } from "node:child_process";
import { accessSync, constants } from "node:fs";
import { delimiter, resolve } from "node:path";
import { OperatorError } from "../../src/base/errors.ts";

/** Kafka 4 brokers need this, and every older release that Pontoon supports runs on it. */
const MIN_JAVA_VERSION = 17;
const INSTALL_JAVA = `Install a JDK, version ${MIN_JAVA_VERSION} or later (on Debian: apt install openjdk-17-jdk-headless), and put its bin folder on PATH.`;

let checkedJava: string | undefined;

/** The path of a `java` that can run Kafka and compile the client programs. */
export function requireJava(): string {
  const java = findOnPath("java");
  if (!java) throw new OperatorError("Apache Kafka needs Java, and there is no `java` on PATH.", INSTALL_JAVA);
  if (java === checkedJava) return java;

  const versionText = spawnSync(java, ["-version"], { encoding: "utf8" }).stderr ?? "";
  // Java 8 calls itself 1.8.
  const version = /version "(?:1\.)?(\d+)/.exec(versionText)?.[1];
  if (version === undefined) throw new OperatorError(`${java} does not run, or gives no version.`, INSTALL_JAVA);
  if (Number(version) < MIN_JAVA_VERSION) {
    throw new OperatorError(`${java} is Java ${version}, which is too old for Apache Kafka 4.`, INSTALL_JAVA);
  }
  if (!spawnSync(java, ["--list-modules"], { encoding: "utf8" }).stdout?.includes("jdk.compiler")) {
    throw new OperatorError(`${java} has no compiler, which the traffic program needs.`, INSTALL_JAVA);
  }
  checkedJava = java;
  return java;
}

export function findOnPath(program: string): string | undefined {
  const folders = (process.env["PATH"] ?? "").split(delimiter).filter((folder) => folder !== "");
  return folders.map((folder) => resolve(folder, program)).find(isExecutable);
}

function isExecutable(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}
