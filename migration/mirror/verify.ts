// The comparison, put into words.

import { isSensitiveTopicKey } from "../../src/admin/topic-settings.ts";
import type { Config, Image } from "../../src/metadata/image.ts";
import { hasStarted, type Partition, type Reassignment } from "../../src/metadata/partition-table.ts";
import { readBrokers } from "../zookeeper/brokers.ts";
import { MalformedZnode } from "../zookeeper/json.ts";
import { Paths } from "../zookeeper/paths.ts";
import { isSettled } from "./adoption.ts";
import {
  allTopicNames,
  compareTopic,
  type Mismatch,
  readViewsWithStates,
  slicesOf,
  type TopicView,
  type VersionedState,
} from "./compare.ts";
import { configPathOf, differingKeys, topicResource } from "./configs.ts";
import { compareEntity, entitySlicesOf } from "./entities/entities.ts";
import { matchesZnode } from "./legacy-registration.ts";
import { nextProducerIdIn } from "./producer-ids.ts";
import { removalOf } from "./removals.ts";
import { legacyBrokers } from "./state.ts";
import { type Tenure, untilCaughtUp } from "./tenure.ts";

export interface Difference {
  /** The znode. */
  readonly path: string;
  readonly inZooKeeper: string;
  readonly inLog: string;
}

export interface MirrorReport {
  readonly topicsCompared: number;
  readonly partitionsCompared: number;
  /** All that were found; `differences` lists those up to the limit. */
  readonly differenceCount: number;
  readonly differences: readonly Difference[];
}

/** A topic with a change on its way to ZooKeeper is compared again, up to this many times. */
const MAX_ROUNDS = 50;
const NOTHING = "nothing";

export async function verifyMirror(tenure: Tenure, limit: number): Promise<MirrorReport> {
  const { claim, leadership, lane, scope } = tenure;
  const { ledger, config } = leadership;
  const differences: Difference[] = [];
  const report = { topicsCompared: 0, partitionsCompared: 0, differenceCount: 0, differences };
  const note = (difference: Difference): void => {
    if (report.differenceCount++ < limit) differences.push(difference);
  };

  await claim.zookeeper.sync();
  let names = await allTopicNames(claim.zookeeper, ledger.working, leadership.context.clock);
  for (let round = 0; names.length > 0 && round < MAX_ROUNDS; round++) {
    await untilCaughtUp(leadership, scope.signal, "released");
    const unsettled: string[] = [];
    const judge = (view: TopicView): void => {
      report.topicsCompared += Number(view.info !== undefined && !removalOf(ledger.released, view.name));
      report.partitionsCompared += ledger.released.topics.get(view.name)?.partitions.size ?? 0;
      for (const mismatch of compareTopic(ledger.released, view, config.deleteTopicsEnabled)) {
        for (const difference of describe(ledger.released, view, mismatch)) note(difference);
      }
    };
    for (const slice of slicesOf(names, ledger.working)) {
      await lane.run(async () => {
        for await (const views of readViewsWithStates(claim.zookeeper, slice)) {
          for (const view of views) {
            if (isSettled(ledger.released, ledger.working, view.name)) judge(view);
            else unsettled.push(view.name);
          }
        }
      });
    }
    names = unsettled;
  }
  for (const name of names) note({ path: Paths.topic(name), inZooKeeper: "not compared", inLog: "it keeps changing" });
  await untilCaughtUp(leadership, scope.signal, "released");
  await compareEntities(tenure, note);
  for (const difference of await lane.run(() => clusterWideDifferences(tenure))) note(difference);
  return report;
}

/** An entry with a change on its way to ZooKeeper is passed over: the push reads and sets exactly that entry. */
async function compareEntities(tenure: Tenure, note: (difference: Difference) => void): Promise<void> {
  const { claim, leadership, entities, lane } = tenure;
  const { ledger } = leadership;
  for (const paths of entitySlicesOf(await entities.allPaths(claim.zookeeper, ledger.working))) {
    await lane.run(async () => {
      const views = await entities.read(claim.zookeeper, paths);
      const owed = entities.owedBy(ledger.pending);
      for (const view of views) {
        const { path, kind } = view;
        const mismatch = compareEntity(ledger.working, view, owed.get(path));
        if (mismatch instanceof MalformedZnode) {
          note({ path, inZooKeeper: `malformed: ${mismatch.problem}`, inLog: "not compared" });
          continue;
        }
        for (const [key, value] of mismatch.changes) {
          const [inZooKeeper, inLog] = [kind.describe(key, value), kind.describe(key, mismatch.logged.get(key))];
          note({ path, inZooKeeper, inLog: inLog === inZooKeeper ? "a different one" : inLog });
        }
      }
    });
  }
}

async function clusterWideDifferences({ claim: { zookeeper }, leadership: { ledger } }: Tenure): Promise<Difference[]> {
  const [block, brokers] = await Promise.all([zookeeper.get(Paths.producerIdBlock), readBrokers(zookeeper)]);
  const { released, working } = ledger;
  const nextProducerId = nextProducerIdIn(block);
  const differences: Difference[] = [];
  for (const znode of brokers.filter((znode) => !matchesZnode(working.brokers.get(znode.id), znode))) {
    differences.push({
      path: Paths.broker(znode.id),
      inZooKeeper: `a live broker, epoch ${znode.epoch}`,
      inLog: "not that broker",
    });
  }
  for (const { id } of legacyBrokers(working).filter(
    ({ id, fenced }) => !fenced && !brokers.some((znode) => znode.id === id),
  )) {
    differences.push({ path: Paths.broker(id), inZooKeeper: NOTHING, inLog: "a live legacy broker" });
  }
  // ZooKeeper is ahead while a block is being handed out, and the comparison before finalize catches up with it.
  if (nextProducerId < released.nextProducerId) {
    const [inZooKeeper, inLog] = [`next id ${nextProducerId}`, `next id ${released.nextProducerId}`];
    differences.push({ path: Paths.producerIdBlock, inZooKeeper, inLog });
  }
  return differences;
}

function describe(image: Image, view: TopicView, mismatch: Mismatch): Difference[] {
  const { name, info } = view;
  const path = Paths.topic(name);
  const topic = image.topics.get(name);
  const inZooKeeper = info
    ? `topic ${info.topicId ?? "without an id"}, ${info.assignment.length} partition(s)`
    : NOTHING;
  const absent = removalOf(image, name) ? "a topic that is being deleted" : NOTHING;
  const inLog = topic ? `topic ${topic.id}, ${topic.partitions.size} partition(s)` : absent;
  switch (mismatch.kind) {
    case "malformed":
      return [{ path: mismatch.error.path, inZooKeeper: `malformed: ${mismatch.error.problem}`, inLog }];
    case "only-in-log":
      // A topic that was deleted before it reached ZooKeeper never had a znode.
      return topic ? [{ path, inZooKeeper, inLog }] : [];
    case "deletion-asked":
    case "void-deletion":
      return [{ path: Paths.deleteTopic(name), inZooKeeper: "a request to delete", inLog }];
    case "config":
      return topicConfigDifferences(name, view.config, mismatch.topic.config);
    case "partition": {
      const { index } = mismatch;
      const partition = mismatch.topic.partitions.get(index) as Partition;
      const logged = hasStarted(partition) ? { ...partition, version: partition.partitionEpoch } : undefined;
      return [
        {
          path: Paths.partitionState(name, index),
          inZooKeeper: partitionText(
            mismatch.info.assignment[index] ?? [],
            mismatch.info.reassignments.get(index),
            view.states?.[index],
          ),
          inLog: partitionText(partition.replicas, partition.reassignment, logged),
        },
      ];
    }
    default:
      return [{ path, inZooKeeper, inLog }];
  }
}

export function topicConfigDifferences(name: string, found: Config, logged: Config): Difference[] {
  const text = (config: Config, key: string): string => {
    if (!config.has(key)) return `no ${key}`;
    return isSensitiveTopicKey(key) ? `a secret ${key}` : `${key}=${config.get(key)}`;
  };
  const path = configPathOf(topicResource(name));
  return differingKeys(found, logged).map((key) => {
    const [inZooKeeper, inLog] = [text(found, key), text(logged, key)];
    return { path, inZooKeeper, inLog: inLog === inZooKeeper ? "a different one" : inLog };
  });
}

function partitionText(
  replicas: readonly number[],
  move: Reassignment | undefined,
  state: VersionedState | undefined,
): string {
  const place = `replicas [${replicas}]${move ? ` (adding [${move.adding}], removing [${move.removing}])` : ""}`;
  if (!state) return `${place}, not started`;
  const { leader, leaderEpoch, isr, version, recovering } = state;
  const epochs = `leader epoch ${leaderEpoch}, partition epoch ${version}`;
  return `${place}, leader ${leader}${recovering ? " (recovering)" : ""}, ISR [${isr}], ${epochs}`;
}
