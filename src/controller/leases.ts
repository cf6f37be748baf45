import type { Broker, Image } from "../metadata/image.ts";
import type { ReplicaProgress } from "../raft/quorum.ts";

interface Contact {
  readonly epoch: bigint;
  heardAtMs: number;
  /** The end of the log as the broker has applied it. */
  appliedOffset: bigint;
  /** Set once its leaderships have moved: the offset that the others must reach before it may stop. */
  shutdownOffset?: bigint;
  /** It was fenced at its own wish, on its way out. */
  hasLeft?: true;
}

/** What one leader has heard from the brokers that heartbeat. A new leader gives each of them a fresh lease. */
export class Leases {
  readonly #leaseMs: number;
  readonly #contacts = new Map<number, Contact>();
  #listeningSinceMs: number;

  constructor(leaseMs: number, nowMs: number) {
    this.#leaseMs = leaseMs;
    this.#listeningSinceMs = nowMs;
  }

  renew(broker: Broker, appliedOffset: bigint, nowMs: number): void {
    const contact = this.#contactOf(broker);
    if (contact) Object.assign(contact, { heardAtMs: nowMs, appliedOffset });
    else this.#contacts.set(broker.id, { epoch: broker.epoch, heardAtMs: nowMs, appliedOffset });
  }

  /** For when the controller itself was not listening, so that silence proves nothing. */
  renewAll(nowMs: number): void {
    this.#listeningSinceMs = nowMs;
  }

  hasExpired(broker: Broker, nowMs: number): boolean {
    const heardAtMs = this.#contactOf(broker)?.heardAtMs ?? -Infinity;
    return !broker.vouched && nowMs - Math.max(heardAtMs, this.#listeningSinceMs) > this.#leaseMs;
  }

  /** Unlike a fresh lease, this is evidence that the broker runs. */
  heardRecently(broker: Broker, nowMs: number): boolean {
    return nowMs - (this.#contactOf(broker)?.heardAtMs ?? -Infinity) <= this.#leaseMs;
  }

  /** Fenced or not, it holds its id. */
  isRunning(broker: Broker, nowMs: number): boolean {
    return this.heardRecently(broker, nowMs) && !this.#contactOf(broker)?.hasLeft;
  }

  noteLeft(broker: Broker): void {
    const contact = this.#contactOf(broker);
    if (contact) contact.hasLeft = true;
  }

  appliedOffsetOf(broker: Broker): bigint {
    return this.#contactOf(broker)?.appliedOffset ?? 0n;
  }

  isShuttingDown(broker: Broker): boolean {
    return this.#contactOf(broker)?.shutdownOffset !== undefined;
  }

  beginShutdown(broker: Broker, shutdownOffset: bigint): void {
    const contact = this.#contactOf(broker);
    if (contact) contact.shutdownOffset = shutdownOffset;
  }

  /** Every running broker that follows the log knows where this one's leaderships went, or has fetched the news. */
  mayShutDown(broker: Broker, image: Image, observers: readonly ReplicaProgress[]): boolean {
    const offset = this.#contactOf(broker)?.shutdownOffset;
    if (offset === undefined) return false;
    const fetched = new Set(observers.filter(({ endOffset }) => endOffset >= offset).map(({ id }) => id));
    return [...image.brokers.values()].every(
      (other) => other.fenced || other.vouched || fetched.has(other.id) || this.appliedOffsetOf(other) >= offset,
    );
  }

  #contactOf(broker: Broker): Contact | undefined {
    const contact = this.#contacts.get(broker.id);
    return contact?.epoch === broker.epoch ? contact : undefined;
  }
}
