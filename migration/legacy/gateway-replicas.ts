// A broker that still lists a gateway can place a new topic's replica on it while Kafka's controller runs the cluster.
// The import takes that topic as it is, so the replica is then moved, as any other would be: no copy is given up.
import { Pace } from "../../src/base/pace.ts";
import type { Random } from "../../src/base/random.ts";
import { isNotController } from "../../src/controller/leadership.ts";
import { topUpReplicas } from "../../src/controller/placement.ts";
import { type Move, reassignPartitions } from "../../src/controller/reassignments.ts";
import type { Image } from "../../src/metadata/image.ts";
import { targetReplicas } from "../../src/metadata/partition-table.ts";
import { pause, type Tenure, until } from "../mirror/tenure.ts";

const RETRY_MS = 250;
const LOGGED_EXAMPLES = 10;

type Place = Pick<Move, "topicName" | "index">;
type IdTest = (id: number) => boolean;

/** Returns once every such replica is on its way. One that has nowhere to go waits for another broker. */
export async function moveReplicasOffGateways(tenure: Tenure, controllerIds: readonly number[]): Promise<void> {
  const { leadership, scope } = tenure;
  const { ledger, random, context } = leadership;
  const isGateway: IdTest = (id) => controllerIds.includes(id) && !ledger.working.brokers.has(id);
  const stillThere = (places: Place[]): Place[] =>
    places.filter((place) => targetOf(ledger.working, place).some(isGateway));
  const describe = (places: Place[]): object => ({ count: places.length, examples: places.slice(0, LOGGED_EXAMPLES) });

  let places = stillThere(await placesHolding(tenure, isGateway));
  if (places.length > 0) context.logger.warn(describe(places), "moving replicas that were placed on a controller's id");
  while (places.length > 0) {
    scope.signal.throwIfAborted();
    const { brokers } = ledger.working;
    try {
      const moves = stillThere(places).flatMap((place) => moveOf(ledger.working, place, random) ?? []);
      await leadership.decide((image) => reassignPartitions(image, moves, leadership));
    } catch (error) {
      if (!isNotController(error)) throw error;
      await pause(context.clock, RETRY_MS, scope.signal);
      continue;
    }
    places = stillThere(places);
    if (places.length === 0) return;
    const fix = "Add a broker, or give these partitions fewer replicas with kafka-reassign-partitions.";
    context.logger.warn({ ...describe(places), fix }, "cannot move replicas off a controller's id");
    await until(leadership, scope.signal, () => ledger.working.brokers !== brokers);
  }
}

async function placesHolding({ leadership, scope }: Tenure, isWanted: IdTest): Promise<Place[]> {
  const pace = new Pace(leadership.context.clock);
  const places: Place[] = [];
  for (const { name: topicName, partitions } of leadership.ledger.working.topics.values()) {
    const firstFrom = (from: number): number => partitions.firstHolding(from, partitions.size, isWanted);
    for (let index = firstFrom(0); index < partitions.size; index = firstFrom(index + 1))
      places.push({ topicName, index });
    if (!pace.isDue(partitions.size)) continue;
    await pace.rest();
    scope.signal.throwIfAborted();
  }
  return places;
}

function targetOf(image: Image, { topicName, index }: Place): readonly number[] {
  const partition = image.topics.get(topicName)?.partitions.get(index);
  return partition ? targetReplicas(partition) : [];
}

function moveOf(image: Image, place: Place, random: Random): Move | undefined {
  const target = targetOf(image, place);
  const replicas = topUpReplicas(image, target, random);
  return replicas.length === target.length ? { ...place, replicas } : undefined;
}
