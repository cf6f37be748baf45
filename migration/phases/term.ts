import { Lane, Scope } from "../../src/base/concurrency.ts";
import { invariant, messageOf, OperatorError } from "../../src/base/errors.ts";
import { isNotController, type Leadership } from "../../src/controller/leadership.ts";
import type { Dial } from "../../src/network/client.ts";
import { withdrawGateways } from "../legacy/gateway-znode.ts";
import { disownScratchTopics } from "../legacy/handshake.ts";
import { levelObstacle } from "../legacy/levels.ts";
import { Claim, readSeat, type Seat } from "../mirror/claim.ts";
import { Entities } from "../mirror/entities/entities.ts";
import { ClaimLost, Superseded } from "../mirror/errors.ts";
import { type FoundTopics, type ImportOptions, importCluster } from "../mirror/import.ts";
import { loggedStateOf, type MigrationState, moveRecord, stateOf } from "../mirror/state.ts";
import { pause, type Tenure, until, untilCaughtUp } from "../mirror/tenure.ts";
import { TopicWatch } from "../mirror/topic-watch.ts";
import { type ZooKeeper, ZooKeeperError } from "../zookeeper/zookeeper.ts";
import type { BridgeConfig } from "./config.ts";
import { type Acting, act, guardClaim } from "./hold-claim.ts";
import { judgeSeat, type SeatVerdict } from "./judge-seat.ts";
import { advanceRollback, finalize, move } from "./moves.ts";
import type { Sessions } from "./sessions.ts";
import { standDown, upgradedThatMayRun } from "./stand-down.ts";

const POLL_MS = 50;
const RETRY_MS = 250;
/** A ZooKeeper that is down for everyone must not start a round of hand-overs before the standbys have noticed. */
const HAND_OVER_AFTER_MS = 1_500;
/** How often a stopped bridge looks whether ZooKeeper has been mended. */
const STOPPED_RETRY_MS = 10_000;

/** Drives the migration from whatever stage the log has, for as long as this node leads. */
export class Term {
  readonly leadership: Leadership;
  /** What it is doing or waiting for. */
  activity = "";
  /** Why the bridge has stopped, if it has. */
  stoppedBy = "";
  directWrites = 0;
  readonly #config: BridgeConfig;
  readonly #sessions: Sessions;
  readonly #dial: Dial;
  readonly #entities: Entities;
  #attempt: Scope | undefined;
  #acting: Acting | undefined;
  #claimedWith: ZooKeeper | undefined;

  constructor(leadership: Leadership, config: BridgeConfig, sessions: Sessions, dial: Dial) {
    this.leadership = leadership;
    this.#config = config;
    this.#sessions = sessions;
    this.#dial = dial;
    this.#entities = new Entities(config.passwords);
    // The next leader replaces an ephemeral claim before its session times out. If there is none, Kafka does.
    leadership.ended.addEventListener("abort", () => this.#claimedWith?.abandon());
  }

  /** Undefined unless this node holds the claim and drives the brokers. */
  get acting(): Acting | undefined {
    return this.#acting?.scope.signal.aborted ? undefined : this.#acting;
  }

  get state(): MigrationState {
    return stateOf(this.leadership.ledger.working);
  }

  /** Drops the work in hand, for when the stage has been moved from under it. */
  interrupt(): void {
    this.#attempt?.end(new Superseded());
  }

  /** Ends by throwing NOT_CONTROLLER when the leadership does, unless the migration is finalized first. */
  async run(): Promise<void> {
    const { leadership } = this;
    // From its first record on, the log says that this cluster has a ZooKeeper.
    const { working } = leadership.ledger;
    if (this.state.stage === "zookeeper" && !loggedStateOf(working))
      leadership.append([moveRecord(working, "zookeeper")]);
    // The leader that finalized may have died before it had ended every removal.
    if (this.state.stage === "finalized") finalize(leadership);
    for (;;) {
      await until(leadership, leadership.ended, () => this.state.stage !== "zookeeper");
      if (this.state.stage === "finalized") return;
      const scope = new Scope(leadership.ended);
      this.#attempt = scope;
      try {
        await scope.finishWith(this.#makeAttempt(scope));
        this.activity = "";
        this.stoppedBy = "";
      } catch (error) {
        await this.#recoverFrom(error);
      }
    }
  }

  async #makeAttempt(scope: Scope): Promise<void> {
    const { leadership } = this;
    const { signal } = scope;
    advanceRollback(leadership);
    // A claim that the log does not yet account for would be abandoned by the next leader.
    await untilCaughtUp(leadership, signal, "committed");
    const zookeeper = await this.#connect(signal);
    const mayImport =
      this.state.stage === "importing" && (await this.#judge(zookeeper, signal)).verdict.action === "claim";
    const bulk = mayImport ? await this.#importBulk(zookeeper, scope) : undefined;

    const claim = await this.#claim(zookeeper, signal);
    if (!claim) return;
    const tenure: Tenure = { leadership, claim, entities: this.#entities, scope, lane: new Lane() };
    scope.spawn(guardClaim(tenure));
    if (this.state.stage === "importing") {
      const changed = await bulk?.watch?.changedBefore(claim);
      void bulk?.watch?.close();
      const earlier = bulk && changed && { found: bulk.found, changed };
      await this.#import("Copying what changed before the takeover", { zookeeper, claim, signal, earlier });
      // This function runs for as long as the claim is held.
      bulk?.found.clear();
      signal.throwIfAborted();
      move(leadership, "handshake", this.state.notice);
      leadership.leases.renewAll(leadership.context.clock.nowMs());
    }
    if (this.state.stage !== "handing-back") await this.#act(tenure);
    // Nothing of this tenure may reach a broker, or the log, from here on.
    scope.end(new Superseded());
    if (this.state.stage !== "handing-back") return;
    await withdrawGateways(zookeeper, this.#config.controllerIds);
    await disownScratchTopics(tenure);
    await claim.handBack();
    move(leadership, "zookeeper", this.state.notice);
  }

  #act(tenure: Tenure): Promise<void> {
    return act(tenure, this.#config, this.#dial, {
      activity: (text) => {
        this.activity = text;
      },
      acting: (acting) => {
        this.#acting = acting;
        this.stoppedBy = "";
      },
      directWrite: () => this.directWrites++,
    });
  }

  /** Meanwhile the quorum gets the chance of a leader that can reach ZooKeeper. */
  async #connect(signal: AbortSignal): Promise<ZooKeeper> {
    const { clock } = this.leadership.context;
    const handOverAtMs = clock.nowMs() + HAND_OVER_AFTER_MS;
    while (!this.#sessions.connected) {
      this.activity = `Waiting for ZooKeeper. ${this.#sessions.problem}`;
      if (clock.nowMs() > handOverAtMs) this.leadership.quorum.handOver();
      await pause(clock, POLL_MS, signal);
    }
    return this.#sessions.connected;
  }

  /** While Kafka's controller still runs. */
  async #importBulk(
    zookeeper: ZooKeeper,
    scope: Scope,
  ): Promise<{ found: FoundTopics; watch: TopicWatch | undefined }> {
    const watch = await TopicWatch.open(this.#sessions.open);
    scope.onEnd(() => void watch?.close());
    const reading = { zookeeper: watch?.zookeeper ?? zookeeper, claim: undefined, signal: scope.signal };
    return { found: await this.#import("Copying metadata from ZooKeeper", reading), watch };
  }

  #import(
    doing: string,
    options: Pick<ImportOptions, "zookeeper" | "claim" | "signal" | "earlier">,
  ): Promise<FoundTopics> {
    this.activity = doing;
    const onProgress = (done: number, count: number): void => {
      this.activity = `${doing}: ${done} of ${count} topics`;
    };
    const rules = { entities: this.#entities, levelRule: levelObstacle, controllerIds: this.#config.controllerIds };
    return importCluster({ leadership: this.leadership, ...rules, ...options, onProgress });
  }

  async #judge(zookeeper: ZooKeeper, signal: AbortSignal): Promise<{ seat: Seat; verdict: SeatVerdict }> {
    const { ledger, context } = this.leadership;
    const seat = await readSeat(zookeeper);
    signal.throwIfAborted();
    const { released, committed } = ledger;
    return {
      seat,
      verdict: judgeSeat(seat, {
        ...this.#identity(),
        clusterId: context.clusterId,
        state: this.state,
        released,
        committed,
      }),
    };
  }

  #identity(): { logIdentity: string; raftEpoch: number } {
    const { logIdentity } = this.leadership.quorum.status();
    invariant(logIdentity, "a leader's log has an identity");
    return { logIdentity, raftEpoch: this.leadership.epoch };
  }

  /** Undefined if the stage has moved instead. */
  async #claim(zookeeper: ZooKeeper, signal: AbortSignal): Promise<Claim | undefined> {
    const { leadership } = this;
    const { clock, logger } = leadership.context;
    this.activity = "Claiming /controller";
    for (;;) {
      const { seat, verdict } = await this.#judge(zookeeper, signal);
      if (verdict.action === "yield") throw new ClaimLost("a later leader holds the claim");
      if (verdict.action === "stand-down") {
        await withdrawGateways(zookeeper, this.#config.controllerIds);
        await standDown({ leadership, config: this.#config, zookeeper, seat, verdict, signal });
        return undefined;
      }
      leadership.release(verdict.mirroredOffset);
      this.#claimedWith = zookeeper;
      const options = { ...this.#identity(), zookeeper, nodeId: this.#config.nodeId, clock };
      const claim = await Claim.take(options, seat, leadership.ledger.released);
      signal.throwIfAborted();
      if (!claim) continue;
      logger.info({ controllerEpoch: claim.controllerEpoch }, "claimed /controller");
      return claim;
    }
  }

  async #recoverFrom(error: unknown): Promise<void> {
    const { leadership } = this;
    const { clock, logger } = leadership.context;
    leadership.ended.throwIfAborted();
    if (error instanceof Superseded) return;
    const isPassing =
      error instanceof ClaimLost ||
      isNotController(error) ||
      (error instanceof ZooKeeperError && error.reason !== "refused");
    if (isPassing) {
      if (error instanceof ZooKeeperError) this.activity = `Waiting for ZooKeeper. ${error.message}`;
      logger.warn({ problem: messageOf(error) }, "stopped acting for ZooKeeper, and will try again");
      return pause(clock, RETRY_MS, leadership.ended);
    }
    if (!(error instanceof OperatorError || error instanceof ZooKeeperError)) throw error;

    const explanation = error instanceof OperatorError ? `${error.message} ${error.fix}` : error.message;
    const { stage } = this.state;
    if (stage === "importing" && upgradedThatMayRun(leadership).length === 0) {
      return move(leadership, "handing-back", `The import failed. ${explanation}`);
    }
    logger.error({ problem: explanation }, "the bridge has stopped");
    this.stoppedBy = explanation;
    this.activity = "Stopped until ZooKeeper is mended";
    await until(leadership, leadership.ended, () => this.state.stage !== stage, STOPPED_RETRY_MS);
  }
}
