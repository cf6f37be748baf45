// The shell around the core: it owns the timer, the background fsync and the order of things. It has only callbacks, so
// with a simulated clock, disk and transport it is as deterministic as the core.

import { larger } from "../base/bigint.ts";
import type { Cancel, Clock } from "../base/clock.ts";
import { invariant } from "../base/errors.ts";
import type { Logger } from "../base/logger.ts";
import type { Random } from "../base/random.ts";
import type { Disk } from "../storage/disk.ts";
import { Applier } from "./applier.ts";
import type { Call, Effect, Input, Outcome, Reply, Request } from "./core/messages.ts";
import type { Instant, Timeouts } from "./core/ports.ts";
import { Replica } from "./core/replica.ts";
import { explainLogFailure } from "./log-failure.ts";
import { logFolderIn, MetadataLog } from "./metadata-log.ts";
import {
  MAX_BATCH_RECORDS,
  MAX_BATCH_VALUE_BYTES,
  type Quorum,
  type QuorumStatus,
  type StateMachine,
  type VoterCard,
} from "./quorum.ts";
import { Snapshotter } from "./snapshotter.ts";
import { ValueBatch } from "./value-batch.ts";
import type { Values } from "./values.ts";
import { VoterFiles } from "./voter-files.ts";

export interface Tuning extends Timeouts {
  readonly snapshotEveryBytes?: number;
  readonly segmentBytes: number;
}

export interface DriverOptions extends Tuning {
  readonly nodeId: number;
  readonly voterIds: readonly number[];
  /** The node's data directory. */
  readonly directory: string;
  readonly stateMachine: StateMachine;
  readonly card: () => VoterCard;
  /** `done` is called exactly once, and never from inside `send`. */
  readonly send: (call: Call, done: (outcome: Outcome) => void) => void;
  readonly disk: Disk;
  readonly clock: Clock;
  readonly random: Random;
  readonly logger: Logger;
  /** The quorum has stopped by itself. Called at most once, and never from inside a call to the Quorum. */
  readonly onFatal: (error: Error) => void;
}

const AT_ONCE = -Infinity;

/** Undefined means that the node is not running, and the connection should be dropped. */
type Respond = (reply: Reply | undefined) => void;

export class Driver implements Quorum {
  readonly #options: DriverOptions;
  readonly #log: MetadataLog;
  readonly #replica: Replica;
  readonly #applier: Applier;
  readonly #snapshotter: Snapshotter;
  readonly #responders = new Map<number, Respond>();
  #lastTicket = 0;
  #state: "opened" | "running" | "stopped" = "opened";
  #timer: { readonly atMs: number; readonly cancel: Cancel } | undefined;
  #isSyncing = false;
  /** Slices are waiting. They then run from the timer alone, one in each turn of the event loop. */
  #isBusy = false;
  #closing: { readonly byMs: number; readonly waiters: (() => void)[] } | undefined;

  /** Recovers the log. */
  constructor(options: DriverOptions) {
    const { stateMachine, card } = options;
    const directory = logFolderIn(options.directory);
    this.#options = options;
    let log: MetadataLog | undefined;
    let store: VoterFiles;
    try {
      log = new MetadataLog({ ...options, directory });
      store = new VoterFiles({ ...options, directory, logEnd: log.end });
    } catch (error) {
      log?.partition.abandon();
      throw explainLogFailure(error, directory);
    }
    this.#log = log;
    const observerAccess: StateMachine["observerAccess"] = (id) =>
      this.#applier.isLeading ? stateMachine.observerAccess(id) : { admitted: false };
    this.#replica = new Replica({ ...options, log, store, host: { card, observerAccess } }, this.#now());
    this.#applier = new Applier(this.#replica, stateMachine);
    const onSynced = (error: unknown): void => this.#afterSync(error);
    this.#snapshotter = new Snapshotter({ ...options, context: this.#replica.context, log, onSynced });
  }

  start(): void {
    if (this.#state !== "opened") return;
    this.#state = "running";
    this.#wakeSoon();
  }

  receive(request: Request, respond: Respond): void {
    if (this.#state !== "running") {
      respond(undefined);
      return;
    }
    const ticket = ++this.#lastTicket;
    this.#responders.set(ticket, respond);
    this.#step({ kind: "request", ticket, request });
  }

  status(): QuorumStatus {
    const status = this.#replica.status();
    return this.#state === "running" ? status : { ...status, leaderId: undefined, voters: [], observers: [] };
  }

  cardOf(voterId: number): VoterCard | undefined {
    return voterId === this.#options.nodeId ? this.#options.card() : this.#replica.context.cards.get(voterId);
  }

  append(values: Values): bigint | undefined {
    const valueBytes = values.sizeBytes;
    invariant(
      values.length > 0 && values.length <= MAX_BATCH_RECORDS && valueBytes <= MAX_BATCH_VALUE_BYTES,
      `a batch cannot hold ${values.length} records of ${valueBytes} bytes`,
    );
    if (this.#state !== "running" || !this.#applier.isLeading) return undefined;
    this.#wakeSoon();
    const batch = new ValueBatch(valueBytes, values.length);
    batch.addAll(values);
    try {
      return this.#log.appendAsLeader(batch.take(BigInt(this.#now().wallMs)), this.#replica.context.epoch);
    } catch (error) {
      this.#fail(error);
      return undefined;
    }
  }

  release(endOffset: bigint): void {
    const { context } = this.#replica;
    const { appliedOffset } = this.#applier;
    invariant(endOffset <= appliedOffset, `released ${endOffset}, but only ${appliedOffset} is committed`);
    if (endOffset > context.ownReleasedOffset) this.#wakeSoon();
    context.ownReleasedOffset = larger(context.ownReleasedOffset, endOffset);
  }

  handOver(): boolean {
    this.#wakeSoon();
    return this.#state === "running" && (this.#replica.leader?.handOver({ onlyIfFit: true }) ?? false);
  }

  /** A leader first hands over, and stays for at most two election timeouts to vote and to point to its successor. */
  close(done: () => void): void {
    if (this.#state !== "running") {
      if (this.#state === "opened") this.#stop({ isHealthy: true });
      done();
      return;
    }
    const { clock, electionTimeoutMs } = this.#options;
    this.#replica.context.retiring = true;
    const isHandingOver = this.#replica.leader?.handOver({ onlyIfFit: false });
    this.#closing ??= { byMs: clock.nowMs() + (isHandingOver ? electionTimeoutMs * 2 : 0), waiters: [] };
    this.#closing.waiters.push(done);
    this.#wakeSoon();
  }

  #step(input: Input): void {
    if (this.#state !== "running") return;
    try {
      const { effects, wakeAtMs } = this.#replica.step(input, this.#now());
      for (const effect of effects) this.#perform(effect);
      this.#sync();
      if (!this.#applier.isLeading) this.#applier.stopLeading();
      if (!this.#isBusy) this.#work();
      this.#wakeAt(this.#isBusy ? AT_ONCE : wakeAtMs);
      if (this.#mayFinishClosing()) {
        this.#applier.stopLeading();
        this.#stop({ isHealthy: true });
      }
    } catch (error) {
      this.#fail(error);
    }
  }

  #work(): void {
    const hasBatches = this.#applier.step();
    const hasSlices = this.#state === "running" && this.#snapshotter.step();
    this.#isBusy = hasBatches || hasSlices;
  }

  #perform(effect: Effect): void {
    if (effect.kind === "call") {
      const { call } = effect;
      this.#options.send(call, (outcome) => this.#step({ kind: "outcome", call, outcome }));
    } else if (effect.kind === "reply") {
      this.#responders.get(effect.ticket)?.(effect.reply);
      this.#responders.delete(effect.ticket);
    } else {
      this.#options.logger[effect.level](effect.fields, effect.message);
    }
  }

  /** One fsync at a time. All that is appended during one shares the next. */
  #sync(): void {
    const { partition } = this.#log;
    if (this.#isSyncing || partition.syncedOffset === partition.endOffset) return;
    this.#isSyncing = true;
    partition.syncInBackground((error) => {
      this.#isSyncing = false;
      this.#afterSync(error);
    });
  }

  #afterSync(error: unknown): void {
    if (error) this.#fail(error);
    else this.#step({ kind: "wake" });
  }

  #wakeSoon(): void {
    this.#wakeAt(AT_ONCE);
  }

  #wakeAt(atMs: number): void {
    if (this.#state !== "running" || (this.#timer && this.#timer.atMs <= atMs)) return;
    const { clock } = this.#options;
    this.#timer?.cancel();
    // A deadline that rounding has left a hair ahead must not be polled for without time passing.
    const delayMs = atMs === AT_ONCE ? 0 : Math.max(1, Math.ceil(atMs - clock.nowMs()));
    const cancel = clock.after(delayMs, () => {
      this.#timer = undefined;
      this.#isBusy = false;
      this.#step({ kind: "wake" });
    });
    this.#timer = { atMs, cancel };
  }

  #mayFinishClosing(): boolean {
    if (!this.#closing || this.#state !== "running") return false;
    return this.#replica.isRelieved || this.#options.clock.nowMs() >= this.#closing.byMs;
  }

  #fail(error: unknown): void {
    if (this.#state === "stopped") return;
    this.#stop({ isHealthy: false });
    this.#report(error);
  }

  #stop({ isHealthy }: { isHealthy: boolean }): void {
    this.#state = "stopped";
    this.#timer?.cancel();
    for (const respond of this.#responders.values()) respond(undefined);
    this.#responders.clear();
    try {
      this.#snapshotter.close();
      this.#replica.close();
      if (isHealthy) this.#log.partition.close();
      else this.#log.partition.abandon();
    } catch (error) {
      // After a fault, the first error is the one to tell.
      if (isHealthy) this.#report(error);
    }
    for (const done of this.#closing?.waiters.splice(0) ?? []) done();
  }

  #report(error: unknown): void {
    this.#options.clock.after(0, () => {
      try {
        this.#applier.stopLeading();
      } finally {
        this.#options.onFatal(explainLogFailure(error, this.#log.directory));
      }
    });
  }

  #now(): Instant {
    const { clock } = this.#options;
    return { nowMs: clock.nowMs(), wallMs: Math.floor(clock.wallMs()) };
  }
}
