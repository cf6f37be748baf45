import { larger } from "../../base/bigint.ts";
import { delay } from "../../base/clock.ts";
import { Produce } from "../../protocol/messages/produce.ts";
import { checkProducedBatch } from "../../protocol/produced-batch.ts";
import type { BrokerContext } from "../context.ts";
import type { LedPartition } from "../internal-topic.ts";
import { expanded } from "./expand-entries.ts";
import type { Leader } from "./leader.ts";
import type { TransactionGate } from "./transaction-gate.ts";

const SLICE_BYTES = 512 * 1024;

/** What a coordinator sees of a leader. */
export function ledPartition(
  leader: Leader,
  gate: TransactionGate,
  { clock, workers }: Pick<BrokerContext, "clock" | "workers">,
): LedPartition {
  const { index, epoch, log } = leader;
  return {
    index,
    leaderEpoch: epoch,
    ended: leader.hold(),

    async *readAll(): AsyncGenerator<Buffer> {
      leader.checkLeading();
      for (let next = log.startOffset; next < log.endOffset; ) {
        const offset = larger(next, log.startOffset);
        const slice = log.read({ offset, endOffset: log.endOffset, maxBytes: SLICE_BYTES, atLeastOneBatch: true });
        if (slice.bytes.length === 0) return;
        next = slice.nextOffset;
        yield* expanded(slice.bytes, workers);
        await delay(clock, 0);
        leader.checkLeading();
      }
    },

    async append(batch: Buffer, timeoutMs: number): Promise<bigint> {
      leader.checkLeading();
      const terms = { wallMs: clock.wallMs(), produceVersion: Produce.versions.max };
      const checked = checkProducedBatch(batch, leader.settings, terms);
      const { baseOffset, endOffset } = leader.append(checked, true, "coordinator");
      await leader.until(timeoutMs, () => {
        leader.checkLeading();
        return leader.hasReplicated(endOffset);
      });
      return baseOffset;
    },

    async untilReplicated(): Promise<void> {
      const { endOffset } = log;
      await leader.until(Infinity, () => {
        leader.checkLeading();
        return log.highWatermark >= endOffset;
      });
    },

    inTransaction: async (producer, write) => await gate.admit(leader, { producer }, write),
    onMarker: (listener) => gate.onMarker(leader, listener),
  };
}
