// Gives a controller that has no log the best one that survives. Each controller is restored alone, so all that goes
// into its log follows from the source, and two restores from one source are the same.
import type { Random } from "../../base/random.ts";
import { partitionRecord, producerIdsRecord } from "../../metadata/build-records.ts";
import { metadataLevelOf } from "../../metadata/image.ts";
import { hasStarted } from "../../metadata/partition-table.ts";
import { encodeRecords, type MetadataRecord } from "../../metadata/records.ts";
import { encodeBatch } from "../../protocol/record-batch.ts";
import { RESTORE_EPOCH_GAP } from "../../raft/core/ports.ts";
import { explainLogFailure } from "../../raft/log-failure.ts";
import { copyHistory } from "../../raft/recovery/copy-history.ts";
import { VoterFiles } from "../../raft/voter-files.ts";
import { openDataDirectory } from "../../storage/data-directory.ts";
import { systemDisk } from "../../storage/disk.ts";
import type { EpochEnd } from "../../storage/partition-log.ts";
import type { NodeConfig } from "../config.ts";
import type { Contents, Survivor } from "./survey.ts";

/** Each is far more than the lost controllers can have used after the source was written. */
const PRODUCER_ID_GAP = 2n ** 32n;
const PARTITION_EPOCH_GAP = 100_000;

/** Far more than a deposed leader's log can run past its successor's. */
const OFFSETS_PER_EPOCH = 10_007n;
const RECORDS_PER_BATCH = 2_000;

export interface Restore {
  readonly config: NodeConfig;
  /** Best first. The others only lend the log's identity, which a stock broker's snapshot lacks. */
  readonly survivors: readonly [Survivor, ...Survivor[]];
  readonly contents: Contents;
  readonly random: Random;
}

export function restoreLog({ config, survivors, contents, random }: Restore): void {
  const [{ clusterId, history }] = survivors;
  const { nodeId, voters, settings } = config;
  const identity = survivors.map((one) => one.history.identity).find((one) => one !== undefined);
  const epoch = epochAfter(history.end);
  const directory = openDataDirectory({ path: config.directory, nodeId, clusterId, source: settings.source });
  try {
    copyHistory(history, directory.path, (log) => {
      for (const records of inBatches(precautions(contents))) {
        const values = encodeRecords(records, metadataLevelOf(contents.image)).map((value) => ({ key: null, value }));
        log.appendAsLeader(encodeBatch(values, BigInt(contents.writtenMs)), epoch);
      }
      const voterIds = voters.map(({ id }) => id);
      const files = new VoterFiles({ disk: systemDisk, directory: log.directory, nodeId, voterIds, logEnd: log.end });
      // If this source is restored again one day, its leaders must not write other records in the same epochs.
      files.saveElection({ epoch: epoch + 1 + random.below(RESTORE_EPOCH_GAP) });
      files.saveMembership({ standing: "member", identity });
    });
  } catch (error) {
    throw explainLogFailure(error, directory.path);
  } finally {
    directory.close();
  }
}

/**
 * Above any that a lost controller reached. It also differs between sources, so that controllers restored from
 * different ones see that their logs diverge.
 */
export function epochAfter({ epoch, endOffset }: EpochEnd): number {
  const place = BigInt(epoch) * OFFSETS_PER_EPOCH + endOffset;
  return epoch + RESTORE_EPOCH_GAP + Number(place % BigInt(RESTORE_EPOCH_GAP));
}

/** Brokers may have used producer ids and epochs that the source never heard of, and none may be used twice. */
function* precautions({ image, hasOpenTransaction }: Contents): Generator<MetadataRecord> {
  if (hasOpenTransaction) yield { type: "AbortTransaction", reason: null };
  yield producerIdsRecord(image.nextProducerId + PRODUCER_ID_GAP);
  for (const { id, partitions } of image.topics.values()) {
    for (const [index, partition] of partitions.entries()) {
      if (!hasStarted(partition)) continue;
      const { leaderEpoch, partitionEpoch } = partition;
      const raised = {
        leaderEpoch: leaderEpoch + PARTITION_EPOCH_GAP,
        partitionEpoch: partitionEpoch + PARTITION_EPOCH_GAP,
      };
      yield partitionRecord(id, index, { ...partition, ...raised });
    }
  }
}

function* inBatches(records: Iterable<MetadataRecord>): Generator<MetadataRecord[]> {
  const batch: MetadataRecord[] = [];
  for (const record of records) if (batch.push(record) === RECORDS_PER_BATCH) yield batch.splice(0);
  if (batch.length > 0) yield batch;
}
