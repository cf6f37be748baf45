// What the verbs that talk to the quorum share: their flags, the client, and progress.
import { Command, InvalidArgumentError, Option } from "commander";
import type { MigrationStatus } from "../../migration/phases/migration.ts";
import type { MigrationClient } from "../../migration/phases/service-client.ts";
import { type Address, parseAddress } from "../../src/base/address.ts";
import { delay, systemClock } from "../../src/base/clock.ts";
import { invariant, OperatorError } from "../../src/base/errors.ts";
import { splitList } from "../../src/base/settings.ts";
import { jsonOption } from "../options.ts";
import { progress } from "../output.ts";

const DEFAULT_CONTROL = "127.0.0.1:9094";
const DEFAULT_PORT = 9094;
/** A week, well inside what a timer can count. */
const MAX_TIMEOUT_SECONDS = 604_800;
const PROGRESS_INTERVAL_MS = 1_000;
export const SHORT_TIMEOUT_SECONDS = 30;
export const LONG_TIMEOUT_SECONDS = 600;

export interface RemoteFlags {
  readonly control: readonly Address[];
  readonly timeout: number;
  readonly json?: boolean;
  readonly yes?: boolean;
}

export function remoteVerb(name: string, timeoutSeconds: number): Command {
  const control = new Option("--control <HOST:PORT,...>", "the gRPC address of one or more controllers")
    .env("PONTOON_CONTROL")
    .argParser(parseControl)
    .default(parseControl(DEFAULT_CONTROL), DEFAULT_CONTROL);
  return new Command(name)
    .addOption(control)
    .option("--timeout <SECONDS>", "stop waiting after this long, and exit with 4", parseTimeout, timeoutSeconds)
    .addOption(jsonOption());
}

function parseControl(text: string): Address[] {
  const addresses = splitList(text).map((item) => parseAddress(item, DEFAULT_PORT));
  const usable = (address?: Address): address is Address => Boolean(address?.host && address.port);
  if (addresses.length > 0 && addresses.every(usable)) return addresses;
  throw new InvalidArgumentError("Give HOST:PORT, or several with commas between them.");
}

function parseTimeout(text: string): number {
  const seconds = Number(text);
  if (seconds > 0 && seconds <= MAX_TIMEOUT_SECONDS) return seconds;
  throw new InvalidArgumentError(`Give a number of seconds above 0, and at most ${MAX_TIMEOUT_SECONDS}.`);
}

export async function connect({ control }: RemoteFlags, show = progressLog()): Promise<MigrationClient> {
  const { MigrationClient } = await import("../../migration/phases/service-client.ts");
  const onRetry = (reason: string): void => show(`Looking for the active controller: ${reason}.`);
  return new MigrationClient({ addresses: control, clock: systemClock, onRetry });
}

/** Counted from now. Verbs take a new one after they have asked, so that time at the prompt is free. */
export function deadlineOf({ timeout }: RemoteFlags): number {
  return systemClock.nowMs() + timeout * 1_000;
}

/** Prints each new line once, and one in which only numbers moved at most once a second. */
function progressLog(): (line: string) => void {
  const wording = (line: string): string => line.replace(/\d+/g, "");
  let last = { line: "", atMs: 0 };
  return (line) => {
    const atMs = systemClock.nowMs();
    const tooSoon = wording(line) === wording(last.line) && atMs - last.atMs < PROGRESS_INTERVAL_MS;
    if (line === "" || line === last.line || tooSoon) return;
    last = { line, atMs };
    progress(line);
  };
}

/** Shows the controller's activity for as long as a call takes. */
export async function withActivity<Result>(client: MigrationClient, call: Promise<Result>): Promise<Result> {
  const settled = new AbortController();
  const show = progressLog();
  const poll = async (): Promise<void> => {
    for (;;) {
      await delay(systemClock, PROGRESS_INTERVAL_MS, settled.signal);
      if (settled.signal.aborted) return;
      // Whatever fails this fails the call too, which then reports it.
      const status = await client.status(systemClock.nowMs() + PROGRESS_INTERVAL_MS).catch(() => undefined);
      show(status?.activity ?? "");
    }
  };
  const [result] = await Promise.all([call.finally(() => settled.abort()), poll()]);
  return result;
}

export interface Goal {
  /** Completes "Still waiting for ...". */
  readonly what: string;
  readonly reached: (status: MigrationStatus) => boolean;
  /** The progress line; by default, the controller's activity. */
  readonly describe?: (status: MigrationStatus) => string;
}

/** Follows the status, with progress, and returns the first one that reaches the goal. */
export async function follow(client: MigrationClient, deadlineMs: number, goal: Goal): Promise<MigrationStatus> {
  const { what, reached, describe = (status) => status.activity } = goal;
  const show = progressLog();
  let last: MigrationStatus | undefined;
  try {
    for await (last of client.watch(deadlineMs)) {
      if (reached(last)) return last;
      show(describe(last));
    }
  } catch (error) {
    if (!(last && error instanceof OperatorError && error.kind === "timeout")) throw error;
    throw new OperatorError(
      `Still waiting for ${what} at the timeout. The phase was last ${last.phase}. ${describe(last)}`.trimEnd(),
      "The controllers carry on without this command. Follow them with `pontoon migrate status --watch`.",
      "timeout",
    );
  }
  invariant(false, "a watch ends only by failing");
}
