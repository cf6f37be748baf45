import { EventEmitter, setMaxListeners } from "node:events";
import { type Clock, delay } from "../base/clock.ts";
import { Lane } from "../base/concurrency.ts";
import type { Logger } from "../base/logger.ts";
import type { Random } from "../base/random.ts";
import { NO_OP } from "../metadata/build-records.ts";
import { type Image, metadataLevelOf } from "../metadata/image.ts";
import type { Ledger, Release } from "../metadata/ledger.ts";
import { encodeValues } from "../metadata/plain/encode.ts";
import type { MetadataRecord } from "../metadata/records.ts";
import type { Step } from "../metadata/replay.ts";
import { ErrorCode, KafkaError } from "../protocol/error-codes.ts";
import { MAX_BATCH_VALUE_BYTES, type Quorum } from "../raft/quorum.ts";
import type { ControllerConfig } from "./config.ts";
import { type Decision, MAX_ATOMIC_RECORDS, type Proposal, type Rules } from "./decision.ts";
import { Leases } from "./leases.ts";
import type { ControllerPlugin } from "./plugin.ts";
import { Refusals } from "./refusals.ts";

/** With this many batches or replies waiting for release, further changes are refused. */
export const MAX_AWAITING_RELEASE = 10_000;
/** A restart holds an image for each batch not known to be released, so the log attests the offset this often. */
const ATTEST_EVERY_BATCHES = 1_000;

export interface ControllerContext {
  readonly clusterId: string;
  readonly config: ControllerConfig;
  readonly plugin: ControllerPlugin;
  readonly clock: Clock;
  readonly random: Random;
  readonly logger: Logger;
  /** For what only follows the images, and so needs no plug-in. */
  readonly onLeading?: (leadership: Leadership) => void;
  /** For a broken invariant, after which the node must stop. */
  readonly onFatal: (error: unknown) => void;
}

interface HeldReply {
  readonly endOffset: bigint;
  readonly resolve: () => void;
  readonly reject: (error: KafkaError) => void;
}

export function notController(message = "This controller is not the active one."): KafkaError {
  return new KafkaError("NOT_CONTROLLER", message);
}

export function isNotController(error: unknown): boolean {
  return error instanceof KafkaError && error.code === ErrorCode.NOT_CONTROLLER;
}

/** One term as the active controller: appends decisions, and holds their replies until they are released. */
export class Leadership implements Rules {
  readonly epoch: number;
  readonly context: ControllerContext;
  readonly ledger: Ledger;
  readonly quorum: Quorum;
  readonly leases: Leases;
  readonly refusals = new Refusals();
  readonly events = new EventEmitter<{ committed: [Step]; released: [Release] }>();
  /** Releases the committed batches that end at or below the offset. */
  readonly release: (endOffset: bigint) => void;
  readonly #ending = new AbortController();
  readonly #exclusive = new Lane();
  readonly #held: HeldReply[] = [];
  #batchesAppended = 0;

  constructor(epoch: number, context: ControllerContext, parts: Pick<Leadership, "ledger" | "quorum" | "release">) {
    this.epoch = epoch;
    this.context = context;
    this.ledger = parts.ledger;
    this.quorum = parts.quorum;
    this.release = parts.release;
    this.leases = new Leases(context.config.brokerLeaseMs, context.clock.nowMs());
    this.events.setMaxListeners(0).on("released", ({ after }) => this.#answerUpTo(after.endOffset));
    setMaxListeners(0, this.ended);
  }

  get config(): ControllerConfig {
    return this.context.config;
  }

  get random(): Random {
    return this.context.random;
  }

  get ended(): AbortSignal {
    return this.#ending.signal;
  }

  end(): void {
    this.#ending.abort(notController());
    this.failHeldReplies();
  }

  check(proposal: Proposal, image: Image): void {
    const refusal = this.context.plugin.veto(proposal, image);
    if (refusal) throw refusal;
  }

  /** Throws NOT_CONTROLLER, which every caller retries, unless changes may be made now. */
  checkOpen(): void {
    if (this.ended.aborted) throw notController();
    if (Math.max(this.ledger.batchesAheadOfRelease, this.#held.length) >= MAX_AWAITING_RELEASE) {
      throw notController("Too many changes are waiting to be released.");
    }
    this.check({ kind: "change" }, this.ledger.working);
  }

  /** Resolves when the decision's last slice is appended, which is before it commits. */
  async decide<Result>(decision: Decision<Result>): Promise<Result> {
    this.checkOpen();
    const slices = decision(this.ledger.working);
    for (let next = slices.next(); ; next = slices.next(this.ledger.working)) {
      if (next.done) return next.value;
      const records = next.value;
      this.check({ kind: "records", records }, this.ledger.working);
      this.append(records.concat(this.context.plugin.companionsOf(records, this.ledger.working)));
      // A change to one broker goes straight on to its consequences, so that they are committed together.
      if (records.length !== 1) await delay(this.context.clock, 0);
      this.checkOpen();
    }
  }

  /** As `decide`, once every earlier exclusive decision is done. Other decisions still run between its slices. */
  decideExclusively<Result>(decision: Decision<Result>): Promise<Result> {
    return this.#exclusive.run(() => this.decide(decision));
  }

  /** Later exclusive decisions wait this long, and keep their order. */
  delayExclusive(delayMs: number): void {
    void this.#exclusive.run(() => delay(this.context.clock, delayMs, this.ended));
  }

  /** For work that nobody waits for. It may be refused, and is then left to whoever next sees the need. */
  inBackground(work: Promise<unknown>): void {
    work.catch((error: unknown) => {
      if (!(error instanceof KafkaError)) this.context.onFatal(error);
    });
  }

  /** Appends without asking the plug-in. Records that fit in one batch are atomic. */
  append(records: readonly MetadataRecord[], { adopted = false } = {}): void {
    if (this.ended.aborted) throw notController();
    if (records.length === 0) return;
    const attests = ++this.#batchesAppended % ATTEST_EVERY_BATCHES === 1 && this.ledger.unreleased.length > 0;
    const releasedOffset = attests ? this.ledger.released.endOffset : -1n;
    const batch = adopted || attests ? [{ ...NO_OP, adopted, releasedOffset }, ...records] : records;
    const values = encodeValues(
      records.length <= MAX_ATOMIC_RECORDS ? batch : [],
      metadataLevelOf(this.ledger.working),
    );
    if (records.length > 1 && (values.length === 0 || values.sizeBytes > MAX_BATCH_VALUE_BYTES)) {
      const half = Math.ceil(records.length / 2);
      this.append(records.slice(0, half), { adopted });
      this.append(records.slice(half), { adopted });
    } else if (!this.ledger.propose(values, () => this.quorum.append(values))) {
      throw notController();
    }
  }

  /** Resolves when everything appended so far is released. */
  whenReleased(): Promise<void> {
    if (this.ended.aborted) return Promise.reject(notController());
    const { endOffset } = this.ledger.working;
    if (endOffset <= this.ledger.released.endOffset) return Promise.resolve();
    return new Promise((resolve, reject) => this.#held.push({ endOffset, resolve, reject }));
  }

  /** For when what they wait for may never be released. */
  failHeldReplies(): void {
    for (const { reject } of this.#held.splice(0)) reject(notController());
  }

  #answerUpTo(endOffset: bigint): void {
    const stillHeld = this.#held.findIndex((reply) => reply.endOffset > endOffset);
    for (const { resolve } of this.#held.splice(0, stillHeld < 0 ? Infinity : stillHeld)) resolve();
  }
}
