import { invariant } from "../base/errors.ts";
import { Values } from "../raft/values.ts";
import { Delta } from "./delta.ts";
import { EMPTY_IMAGE, type Image } from "./image.ts";
import { replayValues, type Step } from "./replay.ts";
import { TransactionGate } from "./transactions.ts";

/** A move of the released image. */
export interface Release {
  readonly before: Image;
  readonly after: Image;
  readonly delta: Delta;
}

/**
 * A node's three images, and the batches between them: released <= committed <= working. Brokers and clients learn only
 * of the released one. Only a leader has a working image ahead of the committed one.
 */
export class Ledger {
  #released: Image = EMPTY_IMAGE;
  #unreleased: Step[] = [];
  #uncommitted: Step[] = [];
  #transactions = new TransactionGate();

  get released(): Image {
    return this.#released;
  }

  get committed(): Image {
    return this.#unreleased.at(-1)?.image ?? this.#released;
  }

  get working(): Image {
    return this.#uncommitted.at(-1)?.image ?? this.committed;
  }

  /** Committed batches that wait for release, oldest first. */
  get unreleased(): readonly Step[] {
    return this.#unreleased;
  }

  /** Every batch past the released image, oldest first. */
  get pending(): readonly Step[] {
    return [...this.#unreleased, ...this.#uncommitted];
  }

  get batchesAheadOfRelease(): number {
    return this.#unreleased.length + this.#uncommitted.length;
  }

  /** A snapshot is only ever cut from a released image. */
  reset(image: Image): void {
    this.#released = image;
    this.#unreleased = [];
    this.#uncommitted = [];
    this.#transactions = new TransactionGate();
  }

  /** One of Apache's controllers began it, and a new leader's first batch must abort it. */
  get hasOpenTransaction(): boolean {
    return this.#transactions.beforeOpenTransaction !== undefined;
  }

  /** Moves the working image, unless `append` says that the log did not take the batch. */
  propose(values: Values, append: () => bigint | undefined): boolean {
    // Replaying first keeps a record that cannot be replayed out of the log, where it would stop every node.
    const held = this.#uncommitted.length === 0 ? this.#transactions.beforeOpenTransaction : undefined;
    const step = replayValues(this.working, held ? Values.of([...held, ...values]) : values, this.working.endOffset);
    const endOffset = append();
    if (endOffset === undefined) return false;
    this.#uncommitted.push({ ...step, image: { ...step.image, endOffset } });
    return true;
  }

  dropUncommitted(): void {
    this.#uncommitted = [];
  }

  /** Commits the leader's next batch, if it ends here, without a look at its values. */
  commitProposed(endOffset: bigint): Step | undefined {
    const [step] = this.#uncommitted;
    if (step?.image.endOffset !== endOffset || this.hasOpenTransaction) return undefined;
    this.#unreleased.push(step);
    return this.#uncommitted.shift();
  }

  /**
   * A leader has replayed its own batches already. The quorum may put an empty one of its own between them. A batch
   * that ends inside a transaction makes no step.
   */
  commit(batch: Values, endOffset: bigint): Step | undefined {
    const values = this.#transactions.pass(batch);
    if (!values) return undefined;
    const proposed = batch.length > 0 ? this.#uncommitted.shift() : undefined;
    const step = proposed ?? replayValues(this.committed, values, endOffset);
    invariant(step.image.endOffset === endOffset, `batch ${endOffset} committed in place of ${step.image.endOffset}`);
    this.#unreleased.push(step);
    return step;
  }

  /** Releases every committed batch that ends at or below the offset. */
  release(endOffset: bigint): Release | undefined {
    const held = this.#unreleased.findIndex((step) => step.image.endOffset > endOffset);
    const steps = this.#unreleased.splice(0, held < 0 ? Infinity : held);
    const last = steps.at(-1);
    if (!last) return undefined;
    const before = this.#released;
    this.#released = last.image;
    const delta = steps.length === 1 ? last.delta : steps.reduce((all, step) => all.include(step.delta), new Delta());
    return { before, after: last.image, delta };
  }
}
