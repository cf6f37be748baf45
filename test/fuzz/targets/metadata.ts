// The metadata partition: records, snapshots, and a voter's directory.
import { join } from "node:path";
import { messageOf, OperatorError } from "../../../src/base/errors.ts";
import { silentLogger } from "../../../src/base/logger.ts";
import { encodeRecords, RECORD_TYPES } from "../../../src/metadata/records.ts";
import { imageLoader } from "../../../src/metadata/snapshot.ts";
import { encodeControlBatch } from "../../../src/protocol/control-batch.ts";
import { SnapshotFooter, SnapshotHeader } from "../../../src/protocol/messages/control-records.ts";
import { DecodeError } from "../../../src/protocol/reader.ts";
import { encodeBatch, placeBatch } from "../../../src/protocol/record-batch.ts";
import { MetadataLog } from "../../../src/raft/metadata-log.ts";
import { SnapshotParser } from "../../../src/raft/snapshot-files.ts";
import { valuesOf } from "../../../src/raft/values.ts";
import { VoterFiles } from "../../../src/raft/voter-files.ts";
import { replaceFile } from "../../../src/storage/files.ts";
import { MemoryDisk } from "../../support/memory-disk.ts";
import { snapshotValues } from "../../support/snapshots.ts";
import { mutateEntries } from "../entries.ts";
import { instanceOf, type Target } from "../fuzz.ts";
import { mutateBytes, mutateJson, oneIn, pick } from "../mutate.ts";
import { Values } from "../values.ts";

const LEVEL = 21;
const topicId = "AQEBAQEBAQEBAQEBAQEBAQ";
const PLACEMENT = { topicId, replicas: [1, 2], isr: [1, 2], leader: 1, directories: [topicId, topicId] };
const VALID_VALUES = encodeRecords(
  [
    { type: "FeatureLevel", name: "metadata.version", featureLevel: LEVEL },
    { type: "RegisterBroker", brokerId: 1, brokerEpoch: 0n, endPoints: [{ name: "A", host: "b", port: 1 }] },
    { type: "Topic", name: "t", topicId },
    { type: "Partition", partitionId: 0, ...PLACEMENT },
    { type: "Partition", partitionId: 1, ...PLACEMENT, addingReplicas: [2] },
    { type: "Config", resourceType: 2, resourceName: "t", name: "retention.ms", value: "1" },
  ],
  LEVEL,
);

function snapshotOf(values: readonly Buffer[]) {
  const records = values.map((value) => ({ key: null, value }));
  return Buffer.concat([
    placeBatch(encodeControlBatch(SnapshotHeader, {}, 0n), 0n, 1).bytes,
    placeBatch(encodeBatch(records, 0n), 1n, 1).bytes,
    placeBatch(encodeControlBatch(SnapshotFooter, {}, 0n), BigInt(1 + values.length), 1).bytes,
  ]);
}

export const snapshots: Target = {
  name: "snapshots",
  inputsPerSeed: 1_000,
  // Records that are well formed and contradict each other stop the node, which names the contradiction.
  isRefusal: (error) => instanceOf(DecodeError, OperatorError)(error) || /^Broken invariant/.test(messageOf(error)),
  open: () => ({
    next(random) {
      const [type, { message }] = pick(random, Object.entries(RECORD_TYPES));
      const fields = new Values().of(random, message.shape, message.versions.max, true, 6);
      const values = [...VALID_VALUES, ...encodeRecords([{ ...fields, type }], LEVEL)];
      const at = oneIn(random, 2) ? values.length - 1 : random.below(values.length);
      if (oneIn(random, 2)) values[at] = mutateBytes(random, values[at]);
      const input = oneIn(random, 4) ? mutateEntries(random, snapshotOf(values)) : snapshotOf(values);
      const cut = random.below(input.length);
      const run = () => {
        const parser = new SnapshotParser();
        const loader = imageLoader((image) => snapshotValues(image));
        for (const piece of [input.subarray(0, cut), input.subarray(cut)]) {
          for (const batch of parser.push(piece)) loader.add(valuesOf(batch));
        }
        parser.finish();
        loader.finish(1n);
      };
      return { what: `a snapshot that ends with ${type}`, input, run };
    },
  }),
};

const DIRECTORY = "/metadata";

function openVoter(disk: MemoryDisk) {
  const log = new MetadataLog({ disk, directory: DIRECTORY, segmentBytes: 1_024, logger: silentLogger });
  return {
    log,
    files: new VoterFiles({ disk, directory: DIRECTORY, nodeId: 1, voterIds: [1, 2, 3], logEnd: log.end }),
  };
}

function validVoterFiles() {
  const disk = new MemoryDisk((action) => action());
  const { log, files } = openVoter(disk);
  for (let count = 0; count < 8; count++) {
    const records = VALID_VALUES.map((value) => ({ key: null, value }));
    log.appendAsLeader(encodeBatch(records, 0n), 1 + (count >> 1));
  }
  files.saveElection({ epoch: 4, leaderId: 1, votedId: 1 });
  files.saveMembership({ standing: "member", identity: topicId });
  log.partition.close();
  return new Map(disk.list(DIRECTORY).map((name) => [name, disk.content(join(DIRECTORY, name))]));
}

export const metadataLog: Target = {
  name: "metadata-log",
  inputsPerSeed: 300,
  isRefusal: instanceOf(OperatorError),
  open() {
    const valid = validVoterFiles();
    return {
      next(random) {
        const [name, bytes] = pick(random, [...valid]);
        const isText = /checkpoint|state|voter|metadata$/.test(name);
        const mutate = name.endsWith(".log") ? mutateEntries : mutateBytes;
        const input = isText ? Buffer.from(mutateJson(random, bytes.toString())) : mutate(random, bytes);
        const run = () => {
          const disk = new MemoryDisk((action) => action());
          disk.makeDirectory(DIRECTORY);
          for (const [each, content] of new Map(valid).set(name, input))
            replaceFile(disk, join(DIRECTORY, each), content);
          const { log, files } = openVoter(disk);
          for (let offset = log.start.endOffset; offset < log.end.endOffset; ) {
            offset = log.read(offset, log.end.endOffset, 500).at(-1).endOffset;
          }
          log.appendAsLeader(encodeBatch([{ key: null, value: VALID_VALUES[0] }], 0n), files.election.epoch);
          log.partition.close();
        };
        return { what: name, input, run };
      },
    };
  },
};
