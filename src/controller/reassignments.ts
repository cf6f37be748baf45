// Starting, redirecting and cancelling a partition's move. No copy is given up until every target is in the ISR, and
// `finishReassignment` sees to that moment.
import { type PartitionChange, partitionChangeRecord, partitionRecord } from "../metadata/build-records.ts";
import type { Image, Topic } from "../metadata/image.ts";
import {
  hasStarted,
  originalReplicas,
  type Partition,
  reassignmentOf,
  targetReplicas,
} from "../metadata/partition-table.ts";
import { type MetadataRecord, NO_LEADER } from "../metadata/records.ts";
import { KafkaError } from "../protocol/error-codes.ts";
import type { ControllerConfig } from "./config.ts";
import { decideEach, type Outcome, outcomeOf, type Rules, repeatGuard, type Slices, SUCCESS } from "./decision.ts";
import {
  allowsUncleanElection,
  finishReassignment,
  isEligible,
  newPartition,
  repair,
  withReplicas,
} from "./elections.ts";
import { checkReplicas } from "./topic-rules.ts";

export interface Move {
  readonly topicName: string;
  readonly index: number;
  /** Null cancels the move that is under way. */
  readonly replicas: readonly number[] | null;
}

/** One outcome for each move, in order. A move that is refused holds up no other. */
export function reassignPartitions(
  start: Image,
  moves: readonly Move[],
  rules: Rules,
  { allowReplicationFactorChange = true } = {},
): Slices<Outcome[]> {
  const checkOnce = repeatGuard(moves, ({ topicName, index }) => `${topicName}/${index}`);
  const vetoes = vetoesByTopic(start, moves, rules);
  return decideEach(
    start,
    moves,
    (move, image) => {
      checkOnce(move);
      const { topicName, index, replicas } = move;
      const topic = image.topics.get(topicName);
      const partition = topic?.partitions.get(index);
      if (!topic || !partition) {
        const what = topic ? `partition ${index} in topic ${topicName}` : `topic ${topicName.slice(0, 249)}`;
        throw new KafkaError("UNKNOWN_TOPIC_OR_PARTITION", `There is no ${what}.`);
      }
      if (replicas === null) return { records: cancel(image, topic, index, partition, rules.config), result: SUCCESS };
      checkReplicas(image, replicas);
      if (!allowReplicationFactorChange) checkSameCount(partition, replicas);
      const veto = vetoes.get(topicName);
      if (veto) throw veto;
      return { records: begin(image, topic, index, partition, replicas), result: SUCCESS };
    },
    (_move, error) => outcomeOf(error),
  );
}

/** A plug-in weighs a topic as a whole, so it is asked once for all of that topic's moves. */
function vetoesByTopic(image: Image, moves: readonly Move[], rules: Rules): Map<string, KafkaError> {
  const targetsByTopic = new Map<Topic, Map<number, readonly number[]>>();
  for (const { topicName, index, replicas } of moves) {
    const topic = image.topics.get(topicName);
    if (topic && replicas) targetsByTopic.set(topic, (targetsByTopic.get(topic) ?? new Map()).set(index, replicas));
  }
  const vetoes = new Map<string, KafkaError>();
  for (const [topic, targets] of targetsByTopic) {
    try {
      rules.check({ kind: "reassignment", topic, targets }, image);
    } catch (error) {
      if (!(error instanceof KafkaError)) throw error;
      vetoes.set(topic.name, error);
    }
  }
  return vetoes;
}

function checkSameCount(partition: Partition, replicas: readonly number[]): void {
  const count = targetReplicas(partition).length;
  if (replicas.length === count) return;
  const message = `The replication factor would change from ${count} to ${replicas.length}, which the request forbids.`;
  throw new KafkaError("INVALID_REPLICATION_FACTOR", message);
}

/** A move that replaces another remembers the first one's origin, so that a cancel goes all the way back. */
function begin(
  image: Image,
  topic: Topic,
  index: number,
  partition: Partition,
  target: readonly number[],
): MetadataRecord[] {
  if (!hasStarted(partition)) return [partitionRecord(topic.id, index, newPartition(image, target))];
  if (String(targetReplicas(partition)) === String(target)) return [];
  const original = originalReplicas(partition);
  const removing = partition.replicas.filter((id) => !target.includes(id)).sort((a, b) => a - b);
  const replicas = [...target, ...removing];
  const adding = replicas.filter((id) => !original.includes(id));
  const change: PartitionChange = {
    ...withReplicas(image, partition, replicas),
    reassignment: reassignmentOf(adding, removing),
    leader: partition.leader,
  };
  return [partitionChangeRecord(topic.id, index, finishReassignment(image, { ...partition, ...change }) ?? change)];
}

function cancel(
  image: Image,
  topic: Topic,
  index: number,
  partition: Partition,
  config: ControllerConfig,
): MetadataRecord[] {
  if (!partition.reassignment) {
    throw new KafkaError("NO_REASSIGNMENT_IN_PROGRESS", "The partition is not being reassigned.");
  }
  const replicas = originalReplicas(partition);
  if (!hasStarted(partition)) return [partitionRecord(topic.id, index, newPartition(image, replicas))];

  let isr = partition.isr.filter((id) => replicas.includes(id));
  if (isr.length === 0) {
    const heir = replicas.find((id) => isEligible(image, partition, id));
    if (heir === undefined || !allowsUncleanElection(image, topic, config)) {
      const message =
        "Only new replicas are in sync, so cancelling would lose records. Wait for an old one to catch up.";
      throw new KafkaError("INVALID_REPLICA_ASSIGNMENT", message);
    }
    isr = [heir];
  }
  const leader = isr.includes(partition.leader) ? partition.leader : NO_LEADER;
  const change = { ...withReplicas(image, partition, replicas), isr, leader };
  const election = repair(image, { ...partition, ...change }, false);
  return [partitionChangeRecord(topic.id, index, { ...change, ...election })];
}
