// A tree in a file: one znode a line, as JSON, parents first. The first line and the last say that they are, so a file
// that has lost its end is known. Files of release 0.1.0 have neither mark.
import { isUtf8 } from "node:buffer";
import { randomUUID } from "node:crypto";
import { open, rename, rm } from "node:fs/promises";
import { dirname } from "node:path";
import { z } from "zod";
import { messageOf, OperatorError, systemCodeOf } from "../../src/base/errors.ts";
import { formatZooKeeperConnect, withZooKeeper, type ZooKeeperConfig } from "./connect.ts";
import { Paths } from "./paths.ts";
import { isLasting, plantTree, type Tree, type TreeZnode } from "./tree.ts";
import type { ZooKeeper } from "./zookeeper.ts";

const lineSchema = z.object({
  path: z.string().regex(/^(\/[^/\0]+)+$/),
  data: z.string().nullable(),
  /** Set where the data is not UTF-8. */
  encoding: z.literal("base64").optional(),
  version: z.int32().nonnegative(),
  ephemeral: z.boolean(),
  first: z.literal(true).optional(),
  last: z.literal(true).optional(),
});

type Line = TreeZnode & Pick<z.infer<typeof lineSchema>, "first" | "last">;

/** Whole or absent, durable, and for its owner's eyes only, since a tree holds credentials. Returns how many znodes. */
export async function saveBackup(tree: Tree, file: string): Promise<number> {
  const temporary = `${file}.${randomUUID()}.tmp`;
  let count = 0;
  try {
    const handle = await open(temporary, "wx", 0o600);
    try {
      for await (const lines of withEndsMarked(tree)) {
        count += lines.length;
        await handle.appendFile(lines.map(encodeLine).join(""));
      }
      await handle.sync();
      await rename(temporary, file);
    } finally {
      await handle.close();
      await rm(temporary, { force: true });
    }
    const folder = await open(dirname(file), "r");
    await folder.sync().finally(() => folder.close());
    return count;
  } catch (error) {
    if (systemCodeOf(error) === undefined) throw error;
    throw new OperatorError(
      `Cannot save ZooKeeper's tree to ${file}: ${messageOf(error)}.`,
      "Make sure that the folder exists, can be written, and has room.",
    );
  }
}

async function* withEndsMarked(tree: Tree): AsyncGenerator<Line[]> {
  let held: Line | undefined;
  for await (const [next, ...rest] of tree) {
    if (!next) continue;
    const lines: Line[] = held ? [held, next, ...rest] : [{ ...next, first: true }, ...rest];
    held = lines.pop();
    yield lines;
  }
  if (held) yield [{ ...held, last: true }];
}

function encodeLine({ path, data, version, ephemeral, first, last }: Line): string {
  const encoding = isUtf8(data) ? undefined : "base64";
  const text = data.length === 0 ? null : data.toString(encoding);
  return `${JSON.stringify({ path, data: text, encoding, version, ephemeral, first, last })}\n`;
}

/** Reads the whole file, so that a bad one is refused before anything is written. Returns its top-level paths. */
export async function checkBackup(file: string): Promise<string[]> {
  const roots: string[] = [];
  let hasClusterId = false;
  for await (const znodes of readLasting(file)) {
    for (const { path } of znodes) {
      if (path.lastIndexOf("/") === 0) roots.push(path);
      hasClusterId ||= path === Paths.clusterId;
    }
  }
  if (hasClusterId) return roots;
  throw notABackup(`${file} has no ${Paths.clusterId}.`);
}

/** Only into a place that holds none of the file's top-level znodes. A missing chroot is made. Returns how many znodes. */
export async function restoreBackup(file: string, config: ZooKeeperConfig): Promise<number> {
  const roots = await checkBackup(file);
  await withZooKeeper({ ...config, chroot: "" }, (zookeeper) => createChroot(zookeeper, config.chroot));
  return withZooKeeper(config, async (zookeeper) => {
    const found = await zookeeper.getMany(roots);
    const taken = roots.filter((_, at) => found[at]);
    if (taken.length === 0) return plantTree(zookeeper, readLasting(file));
    throw new OperatorError(
      `ZooKeeper at ${formatZooKeeperConnect(config)} already has ${taken.join(", ")}. Nothing was changed.`,
      "Restore into an empty ZooKeeper, or under a new chroot.",
      "refused",
    );
  });
}

async function createChroot(root: ZooKeeper, chroot: string): Promise<void> {
  let path = "";
  for (const name of chroot.split("/").slice(1)) {
    path += `/${name}`;
    if (!(await root.get(path))) await root.multi([{ type: "create", path }]);
  }
}

async function* readLasting(file: string): Tree {
  let lineNumber = 0;
  let lacksEnd = false;
  try {
    const handle = await open(file, "r");
    try {
      for await (const text of handle.readLines()) {
        lineNumber++;
        if (text.trim() === "") continue;
        const line = decodeLine(text, `Line ${lineNumber} of ${file}`);
        lacksEnd = (lacksEnd || line.first === true) && !line.last;
        if (isLasting(line)) yield [line];
      }
    } finally {
      await handle.close();
    }
  } catch (error) {
    throw systemCodeOf(error) === undefined ? error : notABackup(`Cannot read ${file}: ${messageOf(error)}.`);
  }
  if (lacksEnd) throw notABackup(`${file} is cut short: it ends at line ${lineNumber}, before its last znode.`);
}

/** The line is never quoted: it may hold a credential. */
function decodeLine(text: string, where: string): Line {
  try {
    const { data, encoding, ...rest } = lineSchema.parse(JSON.parse(text));
    return { ...rest, data: Buffer.from(data ?? "", encoding) };
  } catch {
    throw notABackup(`${where} is not a saved znode.`);
  }
}

function notABackup(message: string): OperatorError {
  return new OperatorError(message, "Give a whole file that `pontoon migrate backup` or `finalize` saved.");
}
