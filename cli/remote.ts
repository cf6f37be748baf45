// What the verbs that talk to the quorum share: their flags, and how they connect.
import { Command, InvalidArgumentError, Option } from "commander";
import { type Address, parseAddress } from "../src/base/address.ts";
import { systemClock } from "../src/base/clock.ts";
import { OperatorError } from "../src/base/errors.ts";
import { splitList } from "../src/base/settings.ts";
import type { ControlClientOptions } from "../src/control/client.ts";
import { jsonOption } from "./options.ts";
import { progress } from "./output.ts";

const DEFAULT_CONTROL = "127.0.0.1:9094";
const DEFAULT_PORT = 9094;
/** A week, well inside what a timer can count. */
const MAX_TIMEOUT_SECONDS = 604_800;
export const PROGRESS_INTERVAL_MS = 1_000;
export const SHORT_TIMEOUT_SECONDS = 30;
export const LONG_TIMEOUT_SECONDS = 600;
export const CONNECTION_FLAGS = "Connection:";

export interface RemoteFlags {
  readonly control: readonly Address[];
  readonly timeout: number;
  readonly tlsCa?: string;
  readonly tlsCert?: string;
  readonly tlsKey?: string;
  readonly user?: string;
  readonly passwordFile?: string;
  readonly json?: boolean;
  readonly yes?: boolean;
}

export function remoteVerb(name: string, timeoutSeconds: number): Command {
  const connection = [
    new Option("--control <HOST:PORT,...>", "the gRPC address of one or more controllers")
      .env("PONTOON_CONTROL")
      .argParser(parseControl)
      .default(parseControl(DEFAULT_CONTROL), DEFAULT_CONTROL),
    new Option("--tls-ca <FILE>", "use TLS, and trust this authority (PEM)").env("PONTOON_TLS_CA"),
    new Option("--tls-cert <FILE>", "log in with this certificate (PEM)").env("PONTOON_TLS_CERT"),
    new Option("--tls-key <FILE>", "its key, unless the same file holds it (PEM)").env("PONTOON_TLS_KEY"),
    new Option("--user <NAME>", "log in as this SCRAM user, over TLS").env("PONTOON_USER"),
    new Option("--password-file <FILE>", "its password; otherwise it is asked for").env("PONTOON_PASSWORD_FILE"),
  ];
  const verb = new Command(name)
    .option("--timeout <SECONDS>", "stop waiting after this long, and exit with 4", parseTimeout, timeoutSeconds)
    .addOption(jsonOption());
  for (const option of connection) verb.addOption(option.helpGroup(CONNECTION_FLAGS));
  return verb;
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

export async function clientOptionsOf(flags: RemoteFlags, show = progressLog()): Promise<ControlClientOptions> {
  const { control, tlsCa, tlsCert, tlsKey, user, passwordFile } = flags;
  const { askSecret, passwordIn, readInput } = await import("./input.ts");
  const read = (file: string | undefined, flag: string): string | undefined =>
    file ? readInput(file, flag) : undefined;
  const tls = {
    ca: read(tlsCa, "--tls-ca"),
    cert: read(tlsCert, "--tls-cert"),
    key: read(tlsKey || tlsCert, "--tls-key"),
  };
  if (passwordFile && !user) throw new OperatorError("--password-file needs a user.", "Give --user too.", "usage");
  const passwordOf = async (name: string): Promise<string> =>
    passwordFile ? passwordIn(passwordFile, "--password-file") : askSecret(`Password for ${name}: `, "--password-file");
  return {
    addresses: control,
    tls: tlsCa || tlsCert || tlsKey ? tls : undefined,
    login: user ? { user, password: await passwordOf(user) } : undefined,
    clock: systemClock,
    onRetry: (reason) => show(`Looking for the active controller: ${reason}.`),
  };
}

/** Counted from now. Verbs take a new one after they have asked, so that time at the prompt is free. */
export function deadlineOf({ timeout }: RemoteFlags): number {
  return systemClock.nowMs() + timeout * 1_000;
}

/** Prints each new line once, and one in which only numbers moved at most once a second. */
export function progressLog(): (line: string) => void {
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
