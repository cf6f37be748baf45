import { EventEmitter } from "node:events";
import { invariant } from "../base/errors.ts";
import type { Delta } from "../metadata/delta.ts";
import { type Image, metadataLevelOf } from "../metadata/image.ts";
import { Ledger } from "../metadata/ledger.ts";
import { MetadataLevel } from "../metadata/metadata-version.ts";
import { captureSnapshot, imageLoader } from "../metadata/snapshot.ts";
import type {
  CapturedSnapshot,
  CommittedBatch,
  ObserverAccess,
  Quorum,
  SnapshotLoader,
  StateMachine,
} from "../raft/quorum.ts";
import { mayControl, requireControllable } from "./controllable.ts";
import { startDuties } from "./duties.ts";
import { type ControllerContext, Leadership, notController } from "./leadership.ts";
import { wrongClusterReason } from "./refusals.ts";

/** Follows the log on every voter, so a standby has its images already and failover loads nothing. */
export class Controller implements StateMachine {
  readonly ledger = new Ledger();
  /** The released image has moved. After a snapshot there is no delta. */
  readonly events = new EventEmitter<{ released: [Image, Delta | undefined] }>();
  readonly #context: ControllerContext;
  #quorum: Quorum | undefined;
  #leadership: Leadership | undefined;

  constructor(context: ControllerContext) {
    this.#context = context;
  }

  /** Must be called before the quorum starts. */
  attach(quorum: Quorum): void {
    this.#quorum = quorum;
  }

  get isActive(): boolean {
    return this.#leadership !== undefined;
  }

  /** Whether what commits now must wait for a plug-in to release it. */
  get holdsRelease(): boolean {
    return this.#context.plugin.holdsRelease(this.ledger.committed);
  }

  /** Throws NOT_CONTROLLER on a standby. */
  active(): Leadership {
    if (!this.#leadership) throw notController();
    return this.#leadership;
  }

  loadSnapshot(): SnapshotLoader {
    return imageLoader((image) => {
      this.#checkLevels(image);
      this.ledger.reset(image);
      this.#quorum?.release(image.endOffset);
      this.events.emit("released", image, undefined);
    });
  }

  commit(batch: CommittedBatch): void {
    const { endOffset } = batch;
    const step = this.ledger.commitProposed(endOffset) ?? this.ledger.commit(batch.values, endOffset);
    if (!step) return;
    this.#checkLevels(step.image);
    this.#release(this.#context.plugin.holdsRelease(step.image) ? step.releasedOffset : endOffset);
    this.#leadership?.events.emit("committed", step);
  }

  captureSnapshot(): CapturedSnapshot {
    return captureSnapshot(this.ledger.released);
  }

  startLeading(epoch: number): void {
    invariant(this.#quorum, "the controller leads before it is attached to a quorum");
    // No image was checked at the log's end if that is inside a transaction, such as the one of Apache's migration.
    requireControllable(this.ledger.committed);
    const release = (endOffset: bigint): void => this.#release(endOffset);
    this.#leadership = new Leadership(epoch, this.#context, { ledger: this.ledger, quorum: this.#quorum, release });
    this.#context.logger.info({ epoch }, "became the active controller");
    if (this.ledger.hasOpenTransaction) this.#leadership.append([{ type: "AbortTransaction", reason: "A new leader" }]);
    this.#context.plugin.lead(this.#leadership);
    this.#context.onLeading?.(this.#leadership);
    startDuties(this.#leadership);
  }

  /** A stock broker with the wrong cluster id never learns who leads, and so never asks to register. */
  sawForeignNode(nodeId: number, theirClusterId: string): void {
    this.#leadership?.refusals.note(
      this.ledger.working,
      nodeId,
      wrongClusterReason(theirClusterId, this.#context.clusterId),
    );
  }

  stopLeading(): void {
    if (this.#leadership) this.#context.logger.info({ epoch: this.#leadership.epoch }, "became a standby");
    this.#leadership?.end();
    this.#leadership = undefined;
    this.ledger.dropUncommitted();
  }

  leaderReleased(endOffset: bigint): void {
    this.#release(endOffset);
  }

  observerAccess(replicaId: number): ObserverAccess {
    return this.#context.plugin.observerAccess(replicaId, this.ledger.released);
  }

  /** An old image may be at levels that the cluster has since left. */
  #checkLevels(image: Image): void {
    if (mayControl(image)) return;
    const isCurrent = image.endOffset === this.#quorum?.status().highWatermark;
    if (isCurrent || metadataLevelOf(image) > MetadataLevel.LATEST) requireControllable(image);
  }

  #release(endOffset: bigint): void {
    const release = this.ledger.release(endOffset);
    if (!release) return;
    this.#quorum?.release(release.after.endOffset);
    this.#leadership?.events.emit("released", release);
    this.events.emit("released", release.after, release.delta);
  }
}
