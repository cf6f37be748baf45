// What this node has logged lately, kept for the console. The whole story is in the log itself.
import type { Clock } from "../base/clock.ts";
import { formatFields } from "../base/log-text.ts";
import type { Logger } from "../base/logger.ts";
import type { JournalEntry } from "./views.ts";

const MAX_ENTRIES = 200;
const MAX_DETAIL_CHARACTERS = 500;

export class Journal {
  readonly #clock: Clock;
  readonly #entries: JournalEntry[] = [];

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  get entries(): readonly JournalEntry[] {
    return this.#entries;
  }

  /** A logger that also writes here, from the level `info` up. */
  tap(logger: Logger): Logger {
    const at =
      (level: JournalEntry["level"]): Logger["info"] =>
      (fields, message) => {
        logger[level](fields, message);
        this.#add(level, fields, message);
      };
    return {
      debug: (fields, message) => logger.debug(fields, message),
      info: at("info"),
      warn: at("warn"),
      error: at("error"),
      child: (fields) => this.tap(logger.child(fields)),
      verbosity: logger.verbosity,
    };
  }

  #add(level: JournalEntry["level"], fields: object, message: string): void {
    const details = formatFields({ ...fields, err: undefined }).slice(0, MAX_DETAIL_CHARACTERS);
    const number = (this.#entries.at(-1)?.number ?? 0) + 1;
    if (this.#entries.push({ number, wallMs: this.#clock.wallMs(), level, message, details }) > MAX_ENTRIES) {
      this.#entries.shift();
    }
  }
}
