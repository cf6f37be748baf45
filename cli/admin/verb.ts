// What the admin verbs share: the client, their arguments, and how a change is shown and reported.
import { type Command, InvalidArgumentError } from "commander";
import type { AdminClient } from "../../src/control/admin-client.ts";
import type { Result } from "../../src/control/messages.ts";
import { confirm } from "../confirm.ts";
import { examples } from "../examples.ts";
import { EXIT_CODES } from "../exit-codes.ts";
import { wholeNumber, yesOption } from "../options.ts";
import { report, table } from "../output.ts";
import { clientOptionsOf, type RemoteFlags, remoteVerb, SHORT_TIMEOUT_SECONDS } from "../remote.ts";

/** Of a longer change, only this many items are shown one by one. Failures always are. */
const MAX_SHOWN = 20;
const REFUSAL = /_AUTHORIZATION_FAILED$|^POLICY_VIOLATION$|_DISABLED$/;

export const natural = wholeNumber(0, 2 ** 31 - 1);

export function readingVerb(name: string, description: string, ...commands: readonly string[]): Command {
  return remoteVerb(name, SHORT_TIMEOUT_SECONDS)
    .description(description)
    .addHelpText("after", examples(...commands));
}

export function changingVerb(name: string, description: string, ...commands: readonly string[]): Command {
  return readingVerb(name, description, ...commands).addOption(yesOption());
}

export async function connect(flags: RemoteFlags): Promise<AdminClient> {
  const [{ AdminClient }, { systemRandom }, options] = await Promise.all([
    import("../../src/control/admin-client.ts"),
    import("../../src/base/random.ts"),
    clientOptionsOf(flags),
  ]);
  return new AdminClient({ ...options, timeoutMs: flags.timeout * 1_000, random: systemRandom });
}

export type Pairs = Readonly<Record<string, string>>;

export function addPair(text: string, earlier: Pairs = {}): Pairs {
  const [, key, value = ""] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (key === undefined) throw new InvalidArgumentError("Write it as KEY=VALUE.");
  if (Object.hasOwn(earlier, key)) throw new InvalidArgumentError("That key is given twice.");
  return { ...earlier, [key]: value };
}

export async function collect<Item>(items: AsyncIterable<Item>): Promise<Item[]> {
  const all: Item[] = [];
  for await (const item of items) all.push(item);
  return all;
}

/** The indented lines of a change. */
export function itemLines<Item>(items: readonly Item[], lineOf: (item: Item) => string): string[] {
  const more = items.length > MAX_SHOWN ? [`and ${items.length - MAX_SHOWN} more`] : [];
  return [...items.slice(0, MAX_SHOWN).map(lineOf), ...more].map((line) => `  ${line}`);
}

/** Asks only about a change that the controller would accept. */
export async function checkThenChange(
  flags: RemoteFlags,
  change: (options: { readonly validateOnly: boolean }) => Promise<Result[]>,
  describe: () => string[] | Promise<string[]>,
): Promise<Result[]> {
  const checked = await change({ validateOnly: true });
  if (checked.some(({ ok }) => !ok)) return checked;
  await confirm(flags, await describe());
  return change({ validateOnly: false });
}

/** `outcome` is what became of an item that is ok, such as "created". */
export function reportResults(
  flags: RemoteFlags,
  results: readonly Result[],
  outcome: string,
  more: object = {},
): void {
  const failures = results.filter(({ ok }) => !ok);
  const isLong = results.length > MAX_SHOWN;
  const rows = (isLong ? failures : results).map(({ item, ok, error, message }) => [
    item,
    ok ? message || outcome : `FAILED: ${message} (${error})`,
  ]);
  report(flags, { passed: failures.length === 0, results, ...more }, [
    ...(results.length === 0 ? ["There is nothing to do."] : table(rows)),
    ...(isLong ? [`${results.length - failures.length} of ${results.length}: ${outcome}.`] : []),
  ]);
  if (failures.length === 0) return;
  process.exitCode = results.every(({ error }) => REFUSAL.test(error)) ? EXIT_CODES.refused : EXIT_CODES.failed;
}
