// One connection to each other broker, for one kind of question. What gathers while a request is out goes in the next.
import { formatAddress } from "../../base/address.ts";
import type { Endpoint } from "../../metadata/image.ts";
import type { Client } from "../../network/client.ts";
import { NetworkError } from "../../network/connection.ts";
import { ErrorCode } from "../../protocol/error-codes.ts";
import type { BrokerContext } from "../context.ts";

const MAX_ITEMS_PER_REQUEST = 5_000;
/** For a broker that is down or did not answer. */
const UNANSWERED = ErrorCode.REQUEST_TIMED_OUT;

/** Sends the items in one request, and gives a way to find each one's error code in the reply. */
export type Exchange<Item> = (client: Client, items: readonly Item[]) => Promise<(item: Item) => number | undefined>;

interface Link<Item> {
  readonly address: string;
  readonly client: Client;
  readonly queue: { readonly item: Item; readonly answer: (errorCode: number) => void }[];
  isSending: boolean;
}

export class BrokerLinks<Item> {
  readonly #context: BrokerContext;
  readonly #exchange: Exchange<Item>;
  readonly #links = new Map<number, Link<Item>>();
  #isClosed = false;

  constructor(context: BrokerContext, exchange: Exchange<Item>) {
    this.#context = context;
    this.#exchange = exchange;
  }

  /** Resolves to the item's error code, and never rejects. */
  ask(brokerId: number, item: Item): Promise<number> {
    const link = this.#linkTo(brokerId);
    if (!link) return Promise.resolve(UNANSWERED);
    if (!link.isSending) queueMicrotask(() => void this.#drain(link).catch(this.#context.onFatal));
    link.isSending = true;
    return new Promise((answer) => link.queue.push({ item, answer }));
  }

  /** Gives up on brokers that are fenced or have moved, so that nothing waits out a timeout for them. */
  review(changedBrokers: Iterable<number>): void {
    for (const id of changedBrokers) {
      const link = this.#links.get(id);
      const endpoint = this.#endpointOf(id);
      if (!link || (endpoint && formatAddress(endpoint) === link.address)) continue;
      this.#links.delete(id);
      link.client.close();
    }
  }

  close(): void {
    this.#isClosed = true;
    this.review([...this.#links.keys()]);
  }

  #endpointOf(brokerId: number): Endpoint | undefined {
    const broker = this.#context.image().brokers.get(brokerId);
    if (!broker || broker.fenced || this.#isClosed) return undefined;
    return broker.endpoints.find(({ name }) => name === this.#context.interBrokerListenerName);
  }

  #linkTo(brokerId: number): Link<Item> | undefined {
    const endpoint = this.#links.has(brokerId) ? undefined : this.#endpointOf(brokerId);
    if (endpoint) {
      const client = this.#context.dial(endpoint);
      this.#links.set(brokerId, { address: formatAddress(endpoint), client, queue: [], isSending: false });
    }
    return this.#links.get(brokerId);
  }

  async #drain(link: Link<Item>): Promise<void> {
    while (link.queue.length > 0) {
      const sent = link.queue.splice(0, MAX_ITEMS_PER_REQUEST);
      const items = sent.map(({ item }) => item);
      const codeOf = await this.#exchange(link.client, items).catch((error: unknown) => {
        if (!(error instanceof NetworkError)) throw error;
        this.#context.logger.debug({ problem: error.message }, "a broker did not answer about a transaction");
        return undefined;
      });
      for (const { item, answer } of sent) answer(codeOf?.(item) ?? UNANSWERED);
    }
    link.isSending = false;
  }
}
