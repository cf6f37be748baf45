import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { OperatorError } from "../../src/base/errors.ts";
import { findOnPath, requireJava } from "./toolchain.ts";
import type { Workspace } from "./workspace.ts";

const FETCH_TIMEOUT_MS = 30 * 60_000;
const COPY_DEPENDENCIES = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies";
const LOGGING: Dependency = { artifact: "org.slf4j:slf4j-simple", version: "1.7.36" };

export interface Dependency {
  /** As `group:name`, like each exclusion. */
  readonly artifact: string;
  readonly version: string;
  readonly exclusions?: readonly string[];
}

export interface Download {
  /** Such as "Kafka 3.9.1". */
  readonly title: string;
  readonly dependencies: readonly Dependency[];
  /** How to do without Maven. It follows "or". */
  readonly alternative: string;
}

export function jarsIn(folder: string): string[] {
  const names = readdirSync(folder).filter((name) => name.endsWith(".jar"));
  return names.sort().map((name) => join(folder, name));
}

/** Fills the workspace's folder `out` with the jars, and with those that they need. */
export async function fetchJars({ title, dependencies, alternative }: Download, workspace: Workspace): Promise<void> {
  requireJava();
  const maven = findOnPath("mvn");
  if (!maven) {
    throw new OperatorError(
      `Fetching ${title} needs Maven, and there is no \`mvn\` on PATH.`,
      `Install Maven (on Debian: apt install maven), or ${alternative}.`,
    );
  }
  workspace.write("pom.xml", pomFor([...dependencies, LOGGING]));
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
      `Maven could not fetch ${title}: ${cause.replace(/ -> \[Help 1\]$/, "").slice(0, 500)}`,
      `Check that the release exists and that Maven can reach its repository, or ${alternative}.`,
    );
  }
  // Some releases bring a logging binding of their own, which would compete with the simple one.
  for (const jar of jarsIn(workspace.path("out")))
    if (/(slf4j-(log4j12|reload4j)|log4j-slf4j|logback-classic)[^/]*$/.test(jar)) rmSync(jar);
}

function pomFor(dependencies: readonly Dependency[]): string {
  const named = (artifact: string): string =>
    artifact.replace(/(.+):(.+)/, "<groupId>$1</groupId><artifactId>$2</artifactId>");
  const entries = dependencies.map(({ artifact, version, exclusions = [] }) => {
    const excluded = exclusions.map((each) => `<exclusion>${named(each)}</exclusion>`).join("");
    return `<dependency>${named(artifact)}<version>${version}</version><exclusions>${excluded}</exclusions></dependency>`;
  });
  return `<project>
  <modelVersion>4.0.0</modelVersion>
  ${named("pontoon:jars")}<version>1</version>
  <dependencies>${entries.join("\n")}</dependencies>
</project>
`;
}
