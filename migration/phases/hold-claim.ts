// What a leader does while it holds the claim: everything from the end of the import to hand-back or finalize.

import { Wakeup } from "../../src/base/concurrency.ts";
import { OperatorError } from "../../src/base/errors.ts";
import { repairPartitions } from "../../src/controller/duties.ts";
import type { Dial } from "../../src/network/client.ts";
import { LegacyDriver } from "../legacy/driver.ts";
import { moveReplicasOffGateways } from "../legacy/gateway-replicas.ts";
import { keepGatewayZnode } from "../legacy/gateway-znode.ts";
import { shakeHands } from "../legacy/handshake.ts";
import { levelObstacle } from "../legacy/levels.ts";
import { followLegacyBrokers } from "../legacy/liveness.ts";
import { followLogDirEvents } from "../legacy/log-dir-events.ts";
import { serveAdminRequests } from "../mirror/admin-requests.ts";
import { Adoption } from "../mirror/adoption.ts";
import { ClaimLost } from "../mirror/errors.ts";
import { ProducerIds } from "../mirror/producer-ids.ts";
import { runMirror } from "../mirror/push.ts";
import { isMirrored, type Stage, stateOf, upgradedBrokers } from "../mirror/state.ts";
import { pause, type Tenure, until, untilCaughtUp } from "../mirror/tenure.ts";
import { Paths } from "../zookeeper/paths.ts";
import { decodeController } from "../zookeeper/znodes.ts";
import { ZooKeeperError } from "../zookeeper/zookeeper.ts";
import type { BridgeConfig } from "./config.ts";
import { advanceRollback, finalize, move } from "./moves.ts";

/** The parts that run while this node is the cluster's controller. */
export interface Acting extends Tenure {
  readonly driver: LegacyDriver;
  readonly adoption: Adoption;
  readonly producerIds: ProducerIds;
  readonly askedForIds: Set<number>;
}

export interface Reporter {
  activity(text: string): void;
  acting(acting: Acting): void;
  directWrite(): void;
}

/** Hand-back is safe at any instant, so it waits this long for changes in flight only to spare their callers a retry. */
const DRAIN_TIMEOUT_MS = 2_000;
/** A broker chooses a new topic's replicas, and then needs two writes to ZooKeeper before the topic shows. */
const LATE_CREATION_MS = 1_000;
/** Brokers are told before ZooKeeper is compared all over again, unless one of them takes longer than this. */
const BROKERS_FIRST_MS = 10_000;
/** When someone deletes `/controller`, they mean the brokers to win it. */
const ELECTION_HEAD_START_MS = 2_000;

/** Ends the tenure as soon as the claim is in doubt. */
export async function guardClaim({ claim, scope, leadership }: Tenure): Promise<void> {
  const { zookeeper } = claim;
  const onDisconnect = (): void => scope.end(new ZooKeeperError("unreachable", "The connection was lost."));
  scope.onEnd(zookeeper.onStateChange(onDisconnect));
  const changed = new Wakeup();
  for (;;) {
    const [controller, epoch, marker] = await Promise.all([
      zookeeper.get(Paths.controller, changed.raise),
      zookeeper.get(Paths.controllerEpoch, changed.raise),
      // The marker's data changes with every push, but a watch on its children fires only when it goes.
      zookeeper.children(Paths.marker, changed.raise),
    ]);
    if (!marker) throw new ClaimLost("the marker was removed");
    if (
      !claim.isCurrent(epoch) ||
      (controller && decodeController(Paths.controller, controller.data) !== claim.nodeId)
    ) {
      throw new ClaimLost("another controller was elected");
    }
    if (!controller)
      scope.onEnd(
        leadership.context.clock.after(ELECTION_HEAD_START_MS, () =>
          scope.end(new ClaimLost("/controller was deleted")),
        ),
      );
    await changed.wait(scope.signal);
  }
}

/** Returns when the migration has been finalized, or is ready to be handed back. */
export async function act(tenure: Tenure, config: BridgeConfig, dial: Dial, report: Reporter): Promise<void> {
  const { leadership, scope } = tenure;
  const { ledger } = leadership;
  scope.spawn(runMirror(tenure));
  await until(leadership, scope.signal, () => isMirrored(stateOf(ledger.released).stage));
  const acting: Acting = {
    ...tenure,
    driver: new LegacyDriver(tenure, config, dial),
    adoption: new Adoption(tenure, {
      controllerIds: config.controllerIds,
      levelRule: levelObstacle,
      onDirectWrite: report.directWrite,
    }),
    producerIds: new ProducerIds(tenure),
    askedForIds: new Set(),
  };
  report.acting(acting);
  repairPartitions(leadership);
  scope.spawn(followLegacyBrokers(tenure, config));
  scope.spawn(followLogDirEvents(tenure, acting.driver, report.directWrite));
  scope.spawn(keepGatewayZnode(tenure, config));
  scope.spawn(moveReplicasOffGateways(tenure, config.controllerIds));
  scope.spawn(acting.producerIds.follow(acting.adoption.unreadable, report.directWrite));
  scope.spawn(acting.adoption.run(() => acting.driver.settled(BROKERS_FIRST_MS)));
  const adoptNewTopics = (): Promise<void> => acting.adoption.adoptNewTopics();
  scope.spawn(serveAdminRequests(tenure, { adoptNewTopics, onDirectWrite: report.directWrite }));

  const stageNow = (): Stage => stateOf(ledger.working).stage;
  for (;;) {
    advanceRollback(leadership);
    const stage = stageNow();
    report.activity("");
    if (stage === "handshake") {
      await handshake(acting, config, dial, report);
    } else if (stage === "handing-back") {
      report.activity("Handing /controller back to Kafka");
      await untilCaughtUp(leadership, scope.signal, "released", DRAIN_TIMEOUT_MS);
      await acting.driver.settled(DRAIN_TIMEOUT_MS);
      // No broker lists the gateway now, but one may just have placed replicas on it.
      await pause(leadership.context.clock, LATE_CREATION_MS, scope.signal);
      await acting.adoption.adoptNewTopics();
      await untilCaughtUp(leadership, scope.signal, "released", DRAIN_TIMEOUT_MS);
      return;
    } else if (stage === "finalizing") {
      await untilCaughtUp(leadership, scope.signal, "released");
      return finalize(leadership);
    } else {
      const { brokers } = ledger.working;
      await until(leadership, scope.signal, () => stageNow() !== stage || ledger.working.brokers !== brokers);
    }
  }
}

async function handshake(acting: Acting, config: BridgeConfig, dial: Dial, report: Reporter): Promise<void> {
  const { leadership, scope, driver, askedForIds } = acting;
  const isWanted = (): boolean => stateOf(leadership.ledger.working).stage === "handshake";
  const onProgress = (waits: string): void => report.activity(`Checking that every broker calls Pontoon: ${waits}`);
  try {
    const done = await shakeHands({
      tenure: acting,
      driver,
      config,
      dial,
      askedForIds,
      timeoutMs: config.handshakeTimeoutMs,
      isWanted,
      onProgress,
    });
    // The scratch topic should be gone by the time that the operator looks.
    await untilCaughtUp(leadership, scope.signal, "released");
    await driver.settled(DRAIN_TIMEOUT_MS);
    if (done && isWanted()) move(leadership, "bridged");
  } catch (error) {
    if (!(error instanceof OperatorError) || scope.signal.aborted) throw error;
    leadership.context.logger.error({ problem: error.message, fix: error.fix }, "the handshake failed");
    // Kafka's controller would drop upgraded brokers from every ISR, so with any of those there is only trying again.
    if (upgradedBrokers(leadership.ledger.working).length > 0)
      await pause(leadership.context.clock, DRAIN_TIMEOUT_MS, scope.signal);
    else if (isWanted()) move(leadership, "rolling-back", `${error.message} ${error.fix}`);
  }
}
