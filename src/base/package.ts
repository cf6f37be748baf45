import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { invariant } from "./errors.ts";

/** The path of a file that ships with Pontoon, whether this code runs from source or from dist/. */
export function packagePath(...segments: string[]): string {
  let root = dirname(fileURLToPath(import.meta.url));
  while (!existsSync(join(root, "package.json"))) {
    invariant(dirname(root) !== root, `no package.json above ${import.meta.url}`);
    root = dirname(root);
  }
  return join(root, ...segments);
}
