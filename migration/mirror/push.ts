// Log to ZooKeeper. A committed batch is released only once ZooKeeper holds it, so ZooKeeper is never behind what a
// broker or a client has acted on, and Kafka's own controller could take over at any instant.
import { partitionRecord } from "../../src/metadata/build-records.ts";
import { Delta } from "../../src/metadata/delta.ts";
import { Paths } from "../zookeeper/paths.ts";
import type { ZooKeeper } from "../zookeeper/zookeeper.ts";
import type { Group } from "./claim.ts";
import { topicResource } from "./configs.ts";
import { entitySlicesOf } from "./entities/entities.ts";
import { planEntities } from "./entities/plan-push.ts";
import { BridgeStopped } from "./errors.ts";
import { planAssignment } from "./plan-assignment.ts";
import {
  type Debt,
  fateOf,
  type Overtaken,
  planConfig,
  planCreation,
  planDeletionMarker,
  planRemoval,
  planStates,
} from "./plan-push.ts";
import { readPartitionZnodes, readTopicZnodes, runsOf, type StateZnodes, type TopicZnodes } from "./read-topics.ts";
import { removalNames, removalOf } from "./removals.ts";
import { type Tenure, until, untilCaughtUp } from "./tenure.ts";

/** Roughly how many znodes are read and planned for at once. */
const ZNODES_AT_ONCE = 5_000;
/** A conflict means that someone else wrote in between, so a few are normal. */
const MAX_CONFLICTS_IN_A_ROW = 100;

interface Plan {
  readonly groups: Group[];
  readonly overtaken: Overtaken[];
}

/** Runs until the tenure ends. */
export async function runMirror(tenure: Tenure): Promise<void> {
  const { leadership, scope, lane } = tenure;
  for (let conflicts = 0; conflicts < MAX_CONFLICTS_IN_A_ROW; ) {
    await until(leadership, scope.signal, () => leadership.ledger.unreleased.length > 0);
    conflicts = (await lane.run(() => pushCommitted(tenure))) ? 0 : conflicts + 1;
  }
  throw new BridgeStopped(
    `${MAX_CONFLICTS_IN_A_ROW} writes to ZooKeeper in a row met a conflict.`,
    "Find and stop whatever else keeps writing to this cluster's topics, configs and ACLs there.",
  );
}

/** False if it must be tried again from fresh reads. */
async function pushCommitted(tenure: Tenure): Promise<boolean> {
  const { leadership, claim, entities, scope } = tenure;
  const { released: base, committed: target, unreleased } = leadership.ledger;
  const debt: Debt = { base, target, controllerEpoch: claim.controllerEpoch };
  const owed = new Delta();
  for (const { delta, adopted } of unreleased) if (!adopted) owed.include(delta);
  for (const name of removalNames(owed.notes)) owed.topic(name);

  // The last run's writes are held back to share the marker's multi, so a small change is one write.
  let groups: Group[] = [];
  const owedKeys = entities.owedBy(unreleased);
  for (const paths of entitySlicesOf(owedKeys.keys())) {
    if (!(await claim.write(groups))) return false;
    const views = await entities.read(claim.zookeeper, paths);
    groups = await planEntities(claim.zookeeper, views, { target, owed: owedKeys, random: leadership.random });
    scope.signal.throwIfAborted();
  }
  const runs = [...runsOf(owed.topics, ([, { partitions }]) => 3 + partitions.size, ZNODES_AT_ONCE)];
  for (const [position, run] of runs.entries()) {
    const names = run.map(([name]) => name);
    // Runs share no znode, so each is planned while the one before it is written.
    const [plan, isWritten] = await Promise.all([
      planTopics(claim.zookeeper, debt, owed, names),
      position === 0 || claim.write(groups.splice(0)),
    ]);
    scope.signal.throwIfAborted();
    if (!isWritten) return false;
    if (plan.overtaken.length > 0) {
      await overtake(tenure, plan.overtaken);
      return false;
    }
    groups = groups.concat(plan.groups);
  }
  scope.signal.throwIfAborted();
  if (!(await claim.writeUpTo(target, groups))) return false;
  leadership.release(target.endOffset);
  return true;
}

async function planTopics(zookeeper: ZooKeeper, debt: Debt, owed: Delta, names: readonly string[]): Promise<Plan> {
  const { target } = debt;
  const wanted = names.map((name) => {
    const size = target.topics.get(name)?.partitions.size ?? 0;
    return { name, indexes: [...owed.topic(name).partitions].filter((index) => index < size) };
  });
  const [found, states] = await Promise.all([
    readTopicZnodes(zookeeper, names),
    readPartitionZnodes(zookeeper, wanted),
  ]);
  const missing = wanted.map(({ name, indexes }, at) => ({
    name,
    indexes: found[at]?.topic?.childCount ? indexes.filter((index) => !states[at]?.get(index)) : [],
  }));
  const parents = await readPartitionZnodes(zookeeper, missing, Paths.partition);

  const plans: Plan[] = [];
  for (const [at, znodes] of found.entries()) {
    const read = { states: states[at] as StateZnodes, parents: parents[at] as StateZnodes };
    plans.push(await planTopic(zookeeper, debt, owed, znodes, read));
  }
  return { groups: plans.flatMap(({ groups }) => groups), overtaken: plans.flatMap(({ overtaken }) => overtaken) };
}

async function planTopic(
  zookeeper: ZooKeeper,
  debt: Debt,
  owed: Delta,
  znodes: TopicZnodes,
  read: { readonly states: StateZnodes; readonly parents: StateZnodes },
): Promise<Plan> {
  const { name } = znodes;
  const fate = fateOf(debt, znodes);
  const topic = debt.target.topics.get(name);
  const removal = fate === "remove" ? planRemoval(znodes, await readPartitionParents(zookeeper, name)) : [];
  if (!topic) {
    const deleting = fate === "keep" && removalOf(debt.target, name);
    return { groups: deleting ? planDeletionMarker(znodes) : removal, overtaken: [] };
  }
  if (fate === "keep" && znodes.topic) {
    const { writes, overtaken } = planStates(debt, topic, { ...read, hasPartitionsZnode: znodes.topic.childCount > 0 });
    const config = planConfig(debt.target, topicResource(name), owed.topic(name).configKeys, znodes.config);
    const groups = owed.topic(name).replicasTouched
      ? planAssignment(topic, znodes.topic, writes)
      : writes.map(({ group }) => group);
    return { groups: [...config, ...groups], overtaken };
  }
  const left = fate === "remove" ? { name, topic: undefined, config: undefined, deletion: undefined } : znodes;
  const states = new Map(Array.from(topic.partitions.entries(), ([index]) => [index, undefined]));
  const { writes } = planStates(debt, topic, { states, parents: new Map(), hasPartitionsZnode: false });
  return { groups: [...removal, planCreation(topic, left), ...writes.map(({ group }) => group)], overtaken: [] };
}

async function readPartitionParents(zookeeper: ZooKeeper, name: string): Promise<StateZnodes> {
  const indexes = ((await zookeeper.children(Paths.partitions(name))) ?? []).map(Number);
  const [znodes] = await readPartitionZnodes(zookeeper, [{ name, indexes }], Paths.partition);
  return znodes as StateZnodes;
}

/** A znode's version cannot be lowered, so the log jumps past it, and past any leader epoch that it names. */
async function overtake({ leadership, scope }: Tenure, overtaken: readonly Overtaken[]): Promise<void> {
  const records = overtaken.flatMap(({ name, index, state, version }) => {
    const topic = leadership.ledger.working.topics.get(name);
    const partition = topic?.partitions.get(index);
    if (!topic || !partition) return [];
    const leaderEpoch = Math.max(partition.leaderEpoch, state.leaderEpoch) + 1;
    const partitionEpoch = Math.max(partition.partitionEpoch, version) + 1;
    return [partitionRecord(topic.id, index, { ...partition, leaderEpoch, partitionEpoch })];
  });
  const example = overtaken[0] && Paths.partitionState(overtaken[0].name, overtaken[0].index);
  leadership.context.logger.warn({ count: overtaken.length, example }, "overwriting states that someone else wrote");
  leadership.append(records);
  await untilCaughtUp(leadership, scope.signal, "committed");
}
