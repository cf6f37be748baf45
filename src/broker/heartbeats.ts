// Keeps the broker's lease, and tells the controller what the broker wants. News goes out at once.
import { type Clock, delay } from "../base/clock.ts";
import { Wakeup } from "../base/concurrency.ts";
import type { Logger } from "../base/logger.ts";
import type { Uuid } from "../base/uuid.ts";
import { NetworkError } from "../network/connection.ts";
import { ErrorCode, errorNameOf } from "../protocol/error-codes.ts";
import { BrokerHeartbeat } from "../protocol/messages/broker-heartbeat.ts";
import type { ControllerChannel } from "./controller-channel.ts";

/** While it waits for the controller to grant something, the interval grows from this. */
const EAGER_INTERVAL_MS = 5;
const MAX_EAGER_INTERVAL_MS = 100;
const CALL_TIMEOUT_MS = 4_500;

/** `hand-over` moves leaderships before the broker is fenced, and `drop-out` fences it at once. */
export type Wish = "stay-fenced" | "serve" | "hand-over" | "drop-out";

export interface HeartbeatOptions {
  readonly brokerId: number;
  readonly brokerEpoch: bigint;
  readonly intervalMs: number;
  readonly channel: ControllerChannel;
  /** The end of the last image that the broker has acted on. */
  readonly appliedOffset: () => bigint;
  readonly offlineDirectories: () => Uuid[];
  /** The active controller does not know this registration, and has said so twice, so that the log could say why first. */
  readonly onStale: () => void;
  readonly clock: Clock;
  readonly logger: Logger;
  readonly onFatal: (error: unknown) => void;
}

export class Heartbeats {
  readonly #options: HeartbeatOptions;
  readonly #wakeup = new Wakeup();
  readonly #closing = new AbortController();
  #wish: Wish = "stay-fenced";
  #problem: string | undefined;
  #onLeft: ((hasLeft: boolean) => void) | undefined;

  constructor(options: HeartbeatOptions) {
    this.#options = options;
    this.#run().catch((error: unknown) => {
      if (!this.#closing.signal.aborted) options.onFatal(error);
    });
  }

  readonly sendSoon = this.#wakeup.raise;

  askToServe(): void {
    this.#wish = "serve";
    this.sendSoon();
  }

  /** Says whether the controller has fenced the broker. It gives up when there is none, or at the timeout. */
  async leave(wish: "hand-over" | "drop-out", timeoutMs: number): Promise<boolean> {
    const waiting = new AbortController();
    const left = new Promise<boolean>((resolve) => {
      this.#onLeft = resolve;
    });
    this.#wish = wish;
    this.sendSoon();
    const hasLeft = await Promise.race([left, delay(this.#options.clock, timeoutMs, waiting.signal)]);
    waiting.abort();
    return hasLeft === true;
  }

  close(): void {
    this.#closing.abort();
  }

  async #run(): Promise<void> {
    const { clock, intervalMs } = this.#options;
    let eagerMs = EAGER_INTERVAL_MS;
    for (;;) {
      const isGranted = await this.#beat(this.#wish);
      eagerMs = isGranted ? EAGER_INTERVAL_MS : Math.min(eagerMs * 2, MAX_EAGER_INTERVAL_MS);
      const cancel = clock.after(isGranted ? intervalMs : Math.min(eagerMs, intervalMs), this.sendSoon);
      await this.#wakeup.wait(this.#closing.signal).finally(cancel);
    }
  }

  /** Says whether there is nothing to hurry for. */
  async #beat(wish: Wish): Promise<boolean> {
    const { brokerId, brokerEpoch, channel, appliedOffset, offlineDirectories } = this.#options;
    const isLeaving = wish === "hand-over" || wish === "drop-out";
    const request = {
      brokerId,
      brokerEpoch,
      currentMetadataOffset: appliedOffset() - 1n,
      wantFence: wish === "stay-fenced" || wish === "drop-out",
      wantShutDown: wish === "hand-over",
      offlineLogDirs: offlineDirectories(),
    };
    const response = await channel.call(BrokerHeartbeat, request, CALL_TIMEOUT_MS).catch((error: unknown) => {
      if (error instanceof NetworkError) return error;
      throw error;
    });
    this.#closing.signal.throwIfAborted();
    if (response instanceof NetworkError || response.errorCode !== ErrorCode.NONE) {
      const problem = response instanceof NetworkError ? response.message : errorNameOf(response.errorCode);
      if (problem === this.#problem && problem === errorNameOf(ErrorCode.STALE_BROKER_EPOCH)) this.#options.onStale();
      this.#report(problem);
      // A leader that is slow to answer may be busy with this very hand-over.
      if (!(response instanceof NetworkError && channel.knowsLeader)) this.#onLeft?.(false);
      return !(response instanceof NetworkError);
    }
    this.#report(undefined);
    if (isLeaving && response.isFenced) this.#onLeft?.(true);
    return response.isFenced === (wish !== "serve");
  }

  #report(problem: string | undefined): void {
    const { logger } = this.#options;
    if (problem && !this.#problem) logger.warn({ problem }, "no controller takes this broker's heartbeats");
    if (!problem && this.#problem) logger.info({}, "a controller takes this broker's heartbeats again");
    this.#problem = problem;
  }
}
