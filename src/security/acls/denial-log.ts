import type { Clock } from "../../base/clock.ts";
import type { Logger } from "../../base/logger.ts";

const INTERVAL_MS = 10_000;
const MAX_LINES_PER_INTERVAL = 100;
const MAX_TEXT_LENGTH = 300;

/** A refused client asks in a loop, so each denial is logged once an interval. The next line counts those left out. */
export class DenialLog {
  readonly #clock: Clock;
  readonly #logger: Logger;
  readonly #logged = new Set<string>();
  #intervalEndMs = -Infinity;
  #leftOut = 0;

  constructor(clock: Clock, logger: Logger) {
    this.#clock = clock;
    this.#logger = logger;
  }

  add(denial: Readonly<Record<string, string>>, message: string): void {
    const nowMs = this.#clock.nowMs();
    if (nowMs >= this.#intervalEndMs) {
      this.#intervalEndMs = nowMs + INTERVAL_MS;
      this.#logged.clear();
    }
    if (this.#logged.size >= MAX_LINES_PER_INTERVAL || !this.#write(denial, message)) this.#leftOut++;
  }

  #write(denial: Readonly<Record<string, string>>, message: string): boolean {
    const fields = Object.entries(denial).map(([name, text]) => [name, text.slice(0, MAX_TEXT_LENGTH)]);
    const key = JSON.stringify(fields);
    if (this.#logged.has(key)) return false;
    this.#logged.add(key);
    this.#logger.info({ ...Object.fromEntries(fields), unloggedBefore: this.#leftOut || undefined }, message);
    this.#leftOut = 0;
    return true;
  }
}
