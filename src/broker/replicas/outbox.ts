import { delay } from "../../base/clock.ts";
import { NetworkError } from "../../network/connection.ts";
import type { BrokerContext } from "../context.ts";

const MAX_ITEMS_PER_REQUEST = 2_000;
const RETRY_DELAY_MS = 200;

/** Sends items to the controller in batches, one request at a time, until each has been answered. */
export class Outbox<Item> {
  readonly #context: BrokerContext;
  readonly #closed: AbortSignal;
  readonly #deliver: (items: Item[]) => Promise<Item[]>;
  readonly #waiting = new Set<Item>();
  #isSending = false;

  /** `deliver` returns the items to send again. */
  constructor(context: BrokerContext, closed: AbortSignal, deliver: (items: Item[]) => Promise<Item[]>) {
    this.#context = context;
    this.#closed = closed;
    this.#deliver = deliver;
  }

  add(item: Item): void {
    this.#waiting.add(item);
    if (this.#isSending) return;
    this.#isSending = true;
    this.#sendAll().catch(this.#context.onFatal);
  }

  async #sendAll(): Promise<void> {
    const { clock } = this.#context;
    await delay(clock, 0, this.#closed);
    while (this.#waiting.size > 0 && !this.#closed.aborted) {
      const items: Item[] = [];
      for (const item of this.#waiting) {
        this.#waiting.delete(item);
        if (items.push(item) === MAX_ITEMS_PER_REQUEST) break;
      }
      const again = await this.#deliver(items).catch((error: unknown) => {
        if (error instanceof NetworkError || this.#closed.aborted) return items;
        throw error;
      });
      for (const item of again) this.#waiting.add(item);
      if (again.length > 0) await delay(clock, RETRY_DELAY_MS, this.#closed);
    }
    this.#isSending = false;
  }
}
