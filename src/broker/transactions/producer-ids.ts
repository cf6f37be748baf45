// New producer ids, from blocks that the controller gives this broker.
import { within } from "../../base/concurrency.ts";
import { NetworkError } from "../../network/connection.ts";
import { ErrorCode } from "../../protocol/error-codes.ts";
import { AllocateProducerIds } from "../../protocol/messages/allocate-producer-ids.ts";
import type { BrokerContext } from "../context.ts";

/** A client that has waited this long for a block is told to ask again. */
const BLOCK_WAIT_MS = 2_000;

export class ProducerIds {
  readonly #context: BrokerContext;
  #block = { next: 0n, end: 0n };
  #fetching: Promise<void> | undefined;

  constructor(context: BrokerContext) {
    this.#context = context;
  }

  /** Undefined if the controller gave none in time. */
  async take(): Promise<bigint | undefined> {
    if (this.#block.next === this.#block.end) {
      this.#fetching ??= this.#fetchBlock();
      await within(this.#context.clock, BLOCK_WAIT_MS, this.#fetching);
    }
    return this.#block.next === this.#block.end ? undefined : this.#block.next++;
  }

  async #fetchBlock(): Promise<void> {
    const { nodeId, brokerEpoch, callController, onFatal } = this.#context;
    try {
      const reply = await callController(AllocateProducerIds, { brokerId: nodeId, brokerEpoch: brokerEpoch() });
      const { errorCode, producerIdStart: next, producerIdLen } = reply;
      if (errorCode === ErrorCode.NONE) this.#block = { next, end: next + BigInt(producerIdLen) };
    } catch (error) {
      if (!(error instanceof NetworkError)) onFatal(error);
    } finally {
      this.#fetching = undefined;
    }
  }
}
