// Serves `/admin/reassign_partitions` and `/admin/preferred_replica_election` as Kafka's controller does. An entry stays
// until ZooKeeper holds its result, so whichever controller comes next takes up what is left.
import { Wakeup } from "../../src/base/concurrency.ts";
import { holdElections } from "../../src/controller/apis/elect-leaders.ts";
import type { Decision } from "../../src/controller/decision.ts";
import { isNotController } from "../../src/controller/leadership.ts";
import { reassignPartitions } from "../../src/controller/reassignments.ts";
import type { Image } from "../../src/metadata/image.ts";
import { targetReplicas } from "../../src/metadata/partition-table.ts";
import { ErrorCode } from "../../src/protocol/error-codes.ts";
import { ElectionType } from "../../src/protocol/messages/elect-leaders.ts";
import {
  decodeRequestedElections,
  decodeRequestedMoves,
  encodeRequestedMoves,
  type RequestedMove,
} from "../zookeeper/admin-requests.ts";
import { MalformedZnode } from "../zookeeper/json.ts";
import { Paths } from "../zookeeper/paths.ts";
import type { Znode } from "../zookeeper/zookeeper.ts";
import { put } from "./claim.ts";
import { sameList } from "./compare.ts";
import { onRelease, pause, type Tenure, untilCaughtUp } from "./tenure.ts";

const RETRY_MS = 1_000;

export interface RequestHooks {
  /** A tool may ask about a topic that it has only just written. */
  adoptNewTopics(): Promise<void>;
  onDirectWrite(): void;
}

/** Runs until the tenure ends. */
export async function serveAdminRequests(tenure: Tenure, hooks: RequestHooks): Promise<void> {
  await Promise.all([serveMoves(tenure, hooks), serveElections(tenure, hooks)]);
}

function serveElections(tenure: Tenure, hooks: RequestHooks): Promise<void> {
  const path = Paths.preferredReplicaElection;
  return follow(tenure, path, new Wakeup(), async (znode) => {
    if (!znode) return;
    const targets = decodeRequestedElections(path, znode.data).map(({ topic, partition }) => ({
      topic,
      partitionId: partition,
    }));
    await carryOut(tenure, hooks, (image) => holdElections(image, ElectionType.PREFERRED, targets));
    await tenure.claim.write([[{ type: "delete", path, version: znode.version }]]);
  });
}

function serveMoves(tenure: Tenure, hooks: RequestHooks): Promise<void> {
  const { leadership, claim } = tenure;
  const path = Paths.reassignPartitions;
  const changed = new Wakeup();
  // An entry is started once. If its partition is then sent elsewhere, or back, the entry is dropped and not run again.
  let started = { createdZxid: -1n, keys: new Set<string>() };
  let underWay: readonly RequestedMove[] = [];
  onRelease(tenure, ({ after, delta }) => {
    if (underWay.some((move) => delta.topics.has(move.topic) && !isUnderWay(after, move))) changed.raise();
  });

  return follow(tenure, path, changed, async (znode) => {
    underWay = [];
    if (!znode) return;
    const moves = decodeRequestedMoves(path, znode.data);
    const fresh = moves.filter((move) => znode.createdZxid !== started.createdZxid || !started.keys.has(keyOf(move)));
    if (fresh.length > 0) await start(tenure, hooks, fresh);
    started = { createdZxid: znode.createdZxid, keys: new Set(moves.map(keyOf)) };
    underWay = moves.filter((move) => isUnderWay(leadership.ledger.released, move));
    if (underWay.length === 0) await claim.write([[{ type: "delete", path, version: znode.version }]]);
    else if (underWay.length < moves.length) await claim.write([[put(path, encodeRequestedMoves(underWay), znode)]]);
  });
}

async function start(tenure: Tenure, hooks: RequestHooks, requested: readonly RequestedMove[]): Promise<void> {
  const { leadership } = tenure;
  const moves = requested.map(({ topic, partition, replicas }) => ({ topicName: topic, index: partition, replicas }));
  const outcomes = await carryOut(tenure, hooks, (image) => reassignPartitions(image, moves, leadership));
  const refusals = outcomes.flatMap(({ errorCode, errorMessage }, at) =>
    errorCode === ErrorCode.NONE ? [] : [{ ...requested[at], problem: errorMessage }],
  );
  if (refusals.length === 0) return;
  const fields = { path: Paths.reassignPartitions, count: refusals.length, examples: refusals.slice(0, 10) };
  leadership.context.logger.warn(fields, "dropped reassignments that cannot be made");
}

function keyOf({ topic, partition, replicas }: RequestedMove): string {
  return `${partition}/${replicas}/${topic}`;
}

function isUnderWay(image: Image, { topic, partition: index, replicas }: RequestedMove): boolean {
  const partition = image.topics.get(topic)?.partitions.get(index);
  return partition?.reassignment !== undefined && sameList(targetReplicas(partition), replicas);
}

async function carryOut<Result>(tenure: Tenure, hooks: RequestHooks, decision: Decision<Result>): Promise<Result> {
  const { leadership, scope } = tenure;
  await hooks.adoptNewTopics();
  scope.signal.throwIfAborted();
  const { endOffset } = leadership.ledger.working;
  const result = await leadership.decide(decision);
  if (leadership.ledger.working.endOffset > endOffset) hooks.onDirectWrite();
  await untilCaughtUp(leadership, scope.signal, "released");
  scope.signal.throwIfAborted();
  return result;
}

/** Serves the znode whenever it changes, so a write that meets a conflict is tried again. */
async function follow(
  { claim, leadership, scope }: Tenure,
  path: string,
  changed: Wakeup,
  serve: (znode: Znode | undefined) => Promise<void>,
): Promise<void> {
  const { clock, logger } = leadership.context;
  for (;;) {
    try {
      await serve(await claim.zookeeper.get(path, changed.raise));
    } catch (error) {
      if (isNotController(error)) {
        await pause(clock, RETRY_MS, scope.signal);
        continue;
      }
      if (!(error instanceof MalformedZnode)) throw error;
      logger.error({ problem: error.message, fix: error.fix }, "cannot serve a request");
    }
    await changed.wait(scope.signal);
  }
}
