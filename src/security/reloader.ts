// Keeps what was built from keystores and JAAS files in step with those files, and with a broker's dynamic settings.
import { statSync } from "node:fs";
import { type Cancel, type Clock, every } from "../base/clock.ts";
import { messageOf } from "../base/errors.ts";
import type { Logger } from "../base/logger.ts";
import type { Properties } from "../base/properties.ts";
import { Settings } from "../base/settings.ts";

const CHECK_INTERVAL_MS = 1_000;
/** What failed is tried again even if nothing seems changed, since a password may come from a file that is not watched. */
const RETRY_MS = 30_000;

export interface Reloadable<T> {
  /** For the log. */
  readonly listenerName: string;
  load(settings: Settings): Promise<T>;
  paths(settings: Settings): string[];
  /** Since the Unix epoch. It is loaded again then, which reports the lapse. */
  expiresAtMs?(loaded: T): number | undefined;
}

export class Reloader {
  readonly #file: Settings;
  readonly #dynamic: () => Properties;
  readonly #clock: Clock;
  readonly #logger: Logger;
  readonly #checks: (() => Promise<void>)[] = [];
  #cancelTimer: Cancel | undefined;

  /** `dynamic` gives the settings that override the file's. */
  constructor(file: Settings, dynamic: () => Properties, clock: Clock, logger: Logger) {
    this.#file = file;
    this.#dynamic = dynamic;
    this.#clock = clock;
    this.#logger = logger;
  }

  /** Rejects if the first load fails. After that, the last one that succeeded stays in force. */
  async keep<T>({ listenerName, load, paths, expiresAtMs }: Reloadable<T>): Promise<() => T> {
    const look = (): { settings: Settings; stamp: string } => {
      const dynamic = [...this.#dynamic()];
      const settings = new Settings(new Map([...this.#file.properties, ...dynamic]), this.#file.source);
      return { settings, stamp: JSON.stringify([dynamic, stampsOf(() => paths(settings))]) };
    };
    let seen = look();
    let current = await load(seen.settings);
    let retryAtMs: number | undefined;
    let isLoading = false;
    this.#checks.push(async () => {
      if (isLoading) return;
      const now = look();
      const hasExpired = this.#clock.wallMs() > (expiresAtMs?.(current) ?? Number.POSITIVE_INFINITY);
      const isDue = retryAtMs === undefined ? hasExpired : this.#clock.nowMs() >= retryAtMs;
      if (now.stamp === seen.stamp && !isDue) return;
      [seen, isLoading] = [now, true];
      try {
        current = await load(now.settings);
        retryAtMs = undefined;
        this.#logger.info({ listener: listenerName }, "reloaded security settings");
      } catch (error) {
        retryAtMs = this.#clock.nowMs() + RETRY_MS;
        const fields = { listener: listenerName, problem: messageOf(error) };
        this.#logger.error(fields, "cannot reload security settings, so the old ones stay in force");
      }
      isLoading = false;
    });
    return () => current;
  }

  /** Nothing is reloaded, and nothing needs closing, before this. Resolves when what has changed so far is loaded. */
  async start(): Promise<void> {
    const checkAll = (): Promise<unknown> => Promise.all(this.#checks.map((check) => check()));
    if (this.#checks.length > 0) this.#cancelTimer = every(this.#clock, CHECK_INTERVAL_MS, () => void checkAll());
    await checkAll();
  }

  close(): void {
    this.#cancelTimer?.();
  }
}

/** A fault is a stamp like any other, so that the load that follows reports it. */
function stampsOf(paths: () => string[]): unknown {
  try {
    return paths()
      .map((path) => statSync(path))
      .map(({ ino, size, mtimeMs, ctimeMs }) => [ino, size, mtimeMs, ctimeMs]);
  } catch (error) {
    return messageOf(error);
  }
}
