// A class data sharing archive halves the time that a broker takes to start. The first broker of a release lists the
// classes that it loads, and every later JVM on those jars maps an archive of them from the cache.
import { createHash } from "node:crypto";
import { existsSync, readFileSync, realpathSync, rmSync, statSync } from "node:fs";
import { delimiter, join } from "node:path";
import { cached, cachePath } from "./cache.ts";
import type { KafkaRelease } from "./release.ts";
import { requireJava } from "./toolchain.ts";

const ARCHIVE = "classes.jsa";

/** The JVM flags that use the release's archive, if there is one. */
export function useArchiveFlags(release: KafkaRelease): string[] {
  const archive = join(cachePath(entryName(release)), ARCHIVE);
  return existsSync(archive) ? [`-XX:SharedArchiveFile=${archive}`] : [];
}

/** The JVM flags that list loaded classes in a file, if the release has yet to be archived. */
export function listClassesFlags(release: KafkaRelease, listFile: string): string[] {
  return existsSync(cachePath(entryName(release))) ? [] : [`-XX:DumpLoadedClassList=${listFile}`];
}

/** A JVM that cannot make archives leaves an empty entry, so it is not asked again. */
export async function archiveClasses(release: KafkaRelease, listFile: string): Promise<void> {
  if (!existsSync(listFile)) return;
  await cached(entryName(release), async (workspace, out) => {
    // The JVM is still writing the list, so its last line may be incomplete.
    const listed = readFileSync(listFile, "utf8");
    const list = workspace.write("classes.txt", listed.slice(0, listed.lastIndexOf("\n") + 1));
    const archive = join(out, ARCHIVE);
    const { exitCode } = await workspace.run("archive", {
      program: requireJava(),
      args: ["-Xshare:dump", "-XX:-UsePerfData", `-XX:SharedClassListFile=${list}`, `-XX:SharedArchiveFile=${archive}`],
      env: { CLASSPATH: release.jars.join(delimiter) },
    });
    if (exitCode !== 0) rmSync(archive, { force: true });
  });
}

/** An archive fits only the very JVM and jars that made it. */
function entryName({ version, jars }: KafkaRelease): string {
  const hash = createHash("sha256");
  for (const file of [realpathSync(requireJava()), ...jars]) {
    const stats = statSync(file, { throwIfNoEntry: false });
    hash.update(`${file} ${stats?.size} ${stats?.mtimeMs}\n`);
  }
  return `archive-${version}-${hash.digest("hex").slice(0, 16)}`;
}
