import type { Logger } from "../base/logger.ts";
import { DecodeError } from "../protocol/reader.ts";
import type { Batch } from "../protocol/record-batch.ts";
import { damaged } from "./damage.ts";
import type { Disk } from "./disk.ts";
import { type EpochStart, epochAt, readLeaderEpochs } from "./leader-epochs.ts";
import { readRecoveryPoint } from "./recovery-point.ts";
import { INCOMPLETE_BATCH, Segment } from "./segment.ts";

export interface RecoveredLog {
  /** Oldest first, and all durable. Empty in a new directory. */
  readonly segments: Segment[];
  readonly epochs: EpochStart[];
}

/** Checks every batch. Cuts a torn tail; on any other damage it throws, having changed nothing. */
export function recoverLog(disk: Disk, directory: string, logger: Logger): RecoveredLog {
  // A killed process may have left names that a power cut would still take away.
  disk.syncDirectory(directory);
  const recoveryPoint = readRecoveryPoint(disk, directory);
  const storedEpochs = readLeaderEpochs(disk, directory);
  const names = disk.list(directory).filter((name) => /^\d{20}\.log$/.test(name));
  const segments: Segment[] = [];
  const epochs: EpochStart[] = [];

  // The checksum does not cover a batch's epoch, so the checkpoint vouches for it.
  const checkEpoch = ({ leaderEpoch, baseOffset }: Batch): void => {
    const lastEpoch = epochs.at(-1)?.epoch ?? -1;
    const stored = recoveryPoint === undefined ? undefined : epochAt(storedEpochs, baseOffset);
    if (leaderEpoch < lastEpoch || leaderEpoch !== (stored ?? leaderEpoch)) {
      throw new DecodeError(`a batch has epoch ${leaderEpoch}, not ${stored ?? lastEpoch}`);
    }
    if (leaderEpoch > lastEpoch) epochs.push({ epoch: leaderEpoch, startOffset: baseOffset });
  };

  try {
    let tailProblem: string | undefined;
    for (const name of names.sort()) {
      const previous = segments.at(-1);
      const segment = new Segment(disk, directory, BigInt(name.slice(0, 20)));
      segments.push(segment);
      if (previous && previous.endOffset !== segment.baseOffset) {
        throw damaged(previous.path, `it ends at offset ${previous.endOffset}, but the next segment is ${name}`);
      }
      tailProblem = segment.scan(checkEpoch);
      // A segment is synced before the next is made, so only the last can be torn.
      const mayBeTorn =
        segments.length === names.length &&
        (recoveryPoint === undefined ? tailProblem === INCOMPLETE_BATCH : segment.endOffset >= recoveryPoint);
      if (tailProblem && !mayBeTorn) {
        throw damaged(segment.path, `at byte ${segment.sizeBytes} (offset ${segment.endOffset}), ${tailProblem}`);
      }
    }
    const last = segments.at(-1);
    const endOffset = last?.endOffset ?? 0n;
    if (endOffset < (recoveryPoint ?? 0n)) {
      throw damaged(directory, `its log ends at offset ${endOffset}, but was once durable up to ${recoveryPoint}`);
    }
    if (last && tailProblem) {
      const fields = { file: last.path, endOffset, cutBytes: last.file.size() - last.sizeBytes, problem: tailProblem };
      logger.warn(fields, "cut an unfinished write from the end of the log");
    }
    // This also syncs what a killed process left in the page cache.
    last?.cutAt(last.sizeBytes);
    for (const segment of segments.slice(0, -1)) segment.writeIndexes();
    return { segments, epochs };
  } catch (error) {
    for (const segment of segments) segment.file.close();
    throw error;
  }
}
