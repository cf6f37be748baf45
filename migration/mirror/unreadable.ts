import type { Logger } from "../../src/base/logger.ts";
import type { MalformedZnode } from "../zookeeper/json.ts";

/** The znodes that the comparison could not read. Each is logged once, and stays here until it is mended. */
export class UnreadableZnodes {
  readonly #errors = new Map<string, MalformedZnode>();
  readonly #logger: Logger;

  constructor(logger: Logger) {
    this.#logger = logger;
  }

  get first(): MalformedZnode | undefined {
    return this.#errors.values().next().value;
  }

  get paths(): string[] {
    return [...this.#errors.keys()];
  }

  at(path: string): MalformedZnode | undefined {
    return this.#errors.get(path);
  }

  /** Says how the latest read of the path went. */
  note(path: string, error: MalformedZnode | undefined): void {
    if (error && !this.#errors.has(path))
      this.#logger.warn({ problem: error.message, fix: error.fix }, "cannot adopt a znode");
    if (error) this.#errors.set(path, error);
    else this.#errors.delete(path);
  }
}
