import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { readProperties } from "../../src/base/properties.ts";
import type { PontoonNode } from "./pontoon-node.ts";

/** Every name, time of change and byte under the directory. */
function contentsOf(directory: string) {
  if (!existsSync(directory)) return undefined;
  return ["", ...readdirSync(directory, { recursive: true, encoding: "utf8" }).sort()].map((name) => {
    const stats = statSync(join(directory, name));
    return [name, stats.mtimeMs, stats.isFile() ? readFileSync(join(directory, name)) : null];
  });
}

/** Fails unless a guard refuses the start, and the directory stays as it was. */
export async function assertRefused(node: PontoonNode, message: RegExp, fix: RegExp) {
  const directory = readProperties(node.configFile).get("log.dirs");
  const before = contentsOf(directory);
  await assert.rejects(node.start(), { kind: "refused", message, fix });
  assert.deepEqual(contentsOf(directory), before);
}
