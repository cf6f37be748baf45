import { existsSync, mkdirSync, renameSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { messageOf, OperatorError } from "../../src/base/errors.ts";
import { Workspace } from "./workspace.ts";

const building = new Map<string, Promise<void>>();

export function cachePath(name: string): string {
  const { PONTOON_CACHE_DIR, XDG_CACHE_HOME } = process.env;
  return resolve(PONTOON_CACHE_DIR || join(XDG_CACHE_HOME || join(homedir(), ".cache"), "pontoon"), name);
}

/**
 * The path of a cached folder, built first if it is missing. `build` fills `out` in a workspace beside the entry,
 * and one rename publishes it. So an entry is whole or absent, and of two racing runs the first to finish wins.
 */
export async function cached(
  name: string,
  build: (workspace: Workspace, out: string) => Promise<void>,
): Promise<string> {
  const entry = cachePath(name);
  if (existsSync(entry)) return entry;
  const pending = building.get(entry) ?? publish(entry, build).finally(() => building.delete(entry));
  building.set(entry, pending);
  await pending;
  return entry;
}

async function publish(entry: string, build: (workspace: Workspace, out: string) => Promise<void>): Promise<void> {
  const parent = dirname(entry);
  try {
    mkdirSync(parent, { recursive: true });
  } catch (error) {
    throw new OperatorError(
      `Cannot make the cache folder ${parent}: ${messageOf(error)}.`,
      "Set PONTOON_CACHE_DIR to a folder that you can write.",
    );
  }
  await Workspace.use({ parent }, async (workspace) => {
    const out = workspace.path("out");
    mkdirSync(out);
    await build(workspace, out);
    try {
      renameSync(out, entry);
    } catch (error) {
      if (!existsSync(entry)) throw error;
    }
  });
}
