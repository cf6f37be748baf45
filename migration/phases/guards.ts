// What stands in the way of the operator's next step.

import { OperatorError } from "../../src/base/errors.ts";
import { healthOf } from "../../src/metadata/health.ts";
import type { Image } from "../../src/metadata/image.ts";
import { NO_LEADER } from "../../src/metadata/records.ts";
import { legacyBrokers, phaseOf, stateOf } from "../mirror/state.ts";
import type { Term } from "./term.ts";

export function refusal(message: string, fix: string): OperatorError {
  return new OperatorError(message, fix, "refused");
}

export function idsOf(brokers: readonly { readonly id: number }[]): string {
  return brokers.map(({ id }) => id).join(", ");
}

export function notActing(term: Term): OperatorError {
  const why = term.stoppedBy || term.activity || "It is taking over.";
  return refusal(`The controller is not acting for ZooKeeper just now. ${why}`, "See `pontoon migrate status`.");
}

/** Why a legacy broker may not be restarted as an upgraded one now. */
export function upgradeObstacle(term: Term): OperatorError | undefined {
  const image = term.leadership.ledger.working;
  const { stage } = stateOf(image);
  if (stage === "handshake") return refusal("The takeover has not finished.", "Wait for `pontoon migrate start`.");
  if (stage !== "bridged") return wrongPhase(image);
  const { acting } = term;
  if (!acting) return notActing(term);

  const troubled = legacyBrokers(image).find((broker) => !broker.fenced && acting.driver.problemOf(broker));
  if (troubled) return refusal(`Broker ${troubled.id} is in trouble.`, acting.driver.problemOf(troubled));
  return unreadableZnode(term);
}

/** `force` waives all but the first two. Differences between the stores are looked for separately. */
export function finalizeObstacle(term: Term, force: boolean): OperatorError | undefined {
  const image = term.leadership.ledger.working;
  const { stage } = stateOf(image);
  if (stage !== "bridged" && stage !== "handshake") return wrongPhase(image);
  const legacy = legacyBrokers(image);
  if (legacy.length > 0) {
    const list = legacy.map(({ id, fenced }) => (fenced ? `${id} (down)` : id)).join(", ");
    return refusal(
      `These brokers still count as legacy: ${list}.`,
      "Restart each one upgraded, with `pontoon migrate broker`. Unregister any that is gone for good.",
    );
  }
  if (stage === "handshake") return refusal("The takeover has not finished.", "Wait for `pontoon migrate start`.");
  if (force) return undefined;
  if (!term.acting)
    return refusal(notActing(term).message, "Bring ZooKeeper back. If it is lost for good, use --force.");
  const offline = firstOfflinePartition(image);
  if (offline) return refusal(`Partition ${offline} has no leader.`, "Start the brokers that hold it, or use --force.");
  return unreadableZnode(term);
}

export function wrongPhase(image: Image): OperatorError {
  const phase = phaseOf(image);
  const fixes: Partial<Record<typeof phase, string>> = {
    zookeeper: "Run `pontoon migrate start` first.",
    "rolling-back": "Let the rollback finish, or call it off with `pontoon migrate start`.",
  };
  return refusal(`The migration is in the phase ${phase}.`, fixes[phase] ?? "See `pontoon migrate status`.");
}

/** It may hold an ACL that denies, or a longer retention, which an upgraded broker would not know of. */
function unreadableZnode({ acting }: Term): OperatorError | undefined {
  const first = acting?.adoption.unreadable.first;
  return first && refusal(first.message, first.fix);
}

const offlineByTopics = new WeakMap<Image["topics"], string>();

/** Empty if there is none. Status asks often, so the answer is kept until a topic changes. */
function firstOfflinePartition({ topics }: Image): string {
  const search = (): string => {
    for (const topic of topics.values()) {
      if (healthOf(topic).offlinePartitions === 0) continue;
      const { name, partitions } = topic;
      for (const [index, { leader }] of partitions.entries()) if (leader === NO_LEADER) return `${name}-${index}`;
    }
    return "";
  };
  const found = offlineByTopics.get(topics) ?? search();
  offlineByTopics.set(topics, found);
  return found;
}
