// What the swaps of a broker and of a controller share: a plan that only reads, and the steps that carry it out.
import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { dirname } from "node:path";
import { messageOf, OperatorError, systemCodeOf } from "../../src/base/errors.ts";
import { type Properties, parseProperties, readProperties } from "../../src/base/properties.ts";
import { isSecretKey } from "./carried-security.ts";

export interface SettingChange {
  readonly key: string;
  /** Null where the key is absent. A secret is masked. */
  readonly before: string | null;
  readonly after: string | null;
}

export interface Step {
  readonly description: string;
  run(): void;
}

export interface Plan {
  readonly changes: readonly SettingChange[];
  /** Each is safe to repeat. The config comes last, so that it exists only if the directories are ready for it. */
  readonly steps: readonly Step[];
  readonly warnings: readonly string[];
  /** Set while the node runs. Like each of the refusals, it forbids the steps. */
  readonly running: OperatorError | undefined;
  readonly refusals: readonly OperatorError[];
}

export function settingChanges(before: Properties, after: Properties): SettingChange[] {
  const shown = (key: string, value: string | undefined): string | null =>
    value && isSecretKey(key) ? "********" : (value ?? null);
  return [...new Set([...before.keys(), ...after.keys()])]
    .filter((key) => before.get(key) !== after.get(key))
    .map((key) => ({ key, before: shown(key, before.get(key)), after: shown(key, after.get(key)) }));
}

/** Throws the first reason why the plan must not be carried out. */
export function checkSwap({ running, refusals }: Plan): void {
  const refusal = refusals[0] ?? running;
  if (refusal) throw refusal;
}

export function applySwap(plan: Plan): void {
  checkSwap(plan);
  for (const step of plan.steps) explainingFileErrors(step.run);
}

export function writeConfig(path: string, text: string, source: string): Step {
  const existing = fs.statSync(path, { throwIfNoEntry: false });
  if (existing && !existing.isFile()) {
    throw new OperatorError(`${path} is not a plain file.`, "Give --out the path of the file to write.", "usage");
  }
  const target = existing ? fs.realpathSync(path) : path;
  // Found out now, before any other step has changed something.
  fs.accessSync(dirname(target), fs.constants.W_OK);
  // A file that is edited in place keeps its readers, its node's group among them, unless it gains a secret, as one
  // from a JAAS file.
  const held = new Set(target === fs.realpathSync(source) ? readProperties(source).values() : []);
  const isPrivate = [...parseProperties(text)].some(([key, value]) => isSecretKey(key) && !held.has(value));
  return {
    description: `${existing ? "Replace" : "Write"} ${path}${isPrivate ? ", which only its owner can read" : ""}`,
    run: () => replaceFile(target, text, source, isPrivate),
  };
}

/** Atomic and durable. The file gets the owner of `like`, and its permissions too unless it is private. */
export function replaceFile(path: string, text: string, like: string, isPrivate = false): void {
  const { mode: likeMode, uid, gid } = fs.statSync(like);
  const mode = isPrivate ? 0o600 : likeMode;
  const temporary = `${path}.${randomUUID()}.tmp`;
  try {
    fs.writeFileSync(temporary, text, { encoding: "latin1", flag: "wx", mode: 0o600 });
    flush(temporary);
    const isRoot = process.getuid?.() === 0;
    const keepsGroup = isRoot || process.getgroups?.().includes(gid);
    if (keepsGroup) fs.chownSync(temporary, isRoot ? uid : -1, gid);
    // Another group gets no more than everybody had.
    fs.chmodSync(temporary, keepsGroup ? mode & 0o777 : (mode & 0o707) | ((mode & 0o007) << 3));
    fs.renameSync(temporary, path);
    flush(dirname(path));
  } finally {
    fs.rmSync(temporary, { force: true });
  }
}

function flush(path: string): void {
  const file = fs.openSync(path, "r");
  try {
    fs.fsyncSync(file);
  } finally {
    fs.closeSync(file);
  }
}

export function explainingFileErrors<Result>(action: () => Result): Result {
  try {
    return action();
  } catch (error) {
    if (systemCodeOf(error) === undefined) throw error;
    throw new OperatorError(
      `Cannot use a file or folder: ${messageOf(error)}.`,
      "Check the path, and run the command as the user that the node runs as.",
    );
  }
}
