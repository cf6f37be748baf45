// Every block of producer ids is taken from ZooKeeper before it is logged, so that none is given twice after a
// rollback. Brokers below protocol version 3.0 take theirs there without asking.

import { Wakeup } from "../../src/base/concurrency.ts";
import { PRODUCER_ID_BLOCK_SIZE } from "../../src/controller/plugin.ts";
import { producerIdsRecord } from "../../src/metadata/build-records.ts";
import type { Image } from "../../src/metadata/image.ts";
import type { MetadataRecord } from "../../src/metadata/records.ts";
import { MalformedZnode } from "../zookeeper/json.ts";
import { Paths } from "../zookeeper/paths.ts";
import { decodeProducerIdBlock, encodeProducerIdBlock } from "../zookeeper/znodes.ts";
import type { Znode } from "../zookeeper/zookeeper.ts";
import { put } from "./claim.ts";
import type { Tenure } from "./tenure.ts";
import type { UnreadableZnodes } from "./unreadable.ts";

const PATH = Paths.producerIdBlock;

export function nextProducerIdIn(znode: Znode | undefined): bigint {
  return znode ? decodeProducerIdBlock(PATH, znode.data) : 0n;
}

/** Ids only ever move on. */
export function producerIdRecords(image: Image, nextProducerId: bigint): MetadataRecord[] {
  return nextProducerId > image.nextProducerId ? [producerIdsRecord(nextProducerId)] : [];
}

export class ProducerIds {
  readonly #tenure: Tenure;
  /** The end of the last block that this leader has tried to take. Whoever asked for it logs it. */
  #ownEnd = 0n;

  constructor(tenure: Tenure) {
    this.#tenure = tenure;
  }

  /** Returns the block's first id. */
  async take(brokerId: number): Promise<bigint> {
    const { claim, leadership, scope } = this.#tenure;
    for (;;) {
      scope.signal.throwIfAborted();
      const znode = await claim.zookeeper.get(PATH);
      const stored: bigint = nextProducerIdIn(znode);
      const logged = leadership.ledger.working.nextProducerId;
      const start = stored > logged ? stored : logged;
      this.#ownEnd = start + BigInt(PRODUCER_ID_BLOCK_SIZE);
      const data = encodeProducerIdBlock(brokerId, start, PRODUCER_ID_BLOCK_SIZE);
      if (await claim.write([[put(PATH, data, znode)]])) return start;
    }
  }

  /** Adopts the blocks that brokers take, until the tenure ends. */
  async follow(unreadable: UnreadableZnodes, onDirectWrite: () => void): Promise<void> {
    const { claim, scope } = this.#tenure;
    const changed = new Wakeup();
    // What is there at first may be the last leader's.
    for (let isNews = false; ; isNews = true) {
      const znode = await claim.zookeeper.get(PATH, changed.raise);
      try {
        const stored = nextProducerIdIn(znode);
        unreadable.note(PATH, undefined);
        if (stored > this.#ownEnd && this.#adopt(stored) && isNews) onDirectWrite();
      } catch (error) {
        if (!(error instanceof MalformedZnode)) throw error;
        unreadable.note(PATH, error);
      }
      await changed.wait(scope.signal);
    }
  }

  /** Moves the log past every block, whoever took it. A request that is overtaken by this is repeated. */
  async catchUp(): Promise<void> {
    this.#adopt(nextProducerIdIn(await this.#tenure.claim.zookeeper.get(PATH)));
  }

  #adopt(nextProducerId: bigint): boolean {
    const { leadership, scope } = this.#tenure;
    scope.signal.throwIfAborted();
    const records = producerIdRecords(leadership.ledger.working, nextProducerId);
    leadership.append(records, { adopted: true });
    return records.length > 0;
  }
}
