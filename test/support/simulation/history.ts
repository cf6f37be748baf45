import type { Uuid } from "../../../src/base/uuid.ts";

export function check(holds: unknown, invariant: string, details: () => string = () => ""): asserts holds {
  if (!holds) throw new Error(`Violated: ${invariant}. ${details()}`);
}

/** What any node has ever said or done, against which each new step is checked. */
export class History {
  /** By end offset: the batch's values, and how many values precede its end. */
  readonly #batches = new Map<bigint, { readonly text: string; readonly count: number }>();
  readonly #leaders = new Map<number, number>();
  #identity: Uuid | undefined;
  readonly values: string[] = [];
  committedOffset = 0n;
  /** The highest offset that any leader has released. */
  releasedOffset = 0n;

  get leaderCount() {
    return this.#leaders.size;
  }

  leads(nodeId: number, epoch: number) {
    const known = this.#leaders.get(epoch) ?? nodeId;
    check(known === nodeId, "one leader per epoch", () => `${known} and ${nodeId} both lead epoch ${epoch}`);
    this.#leaders.set(epoch, nodeId);
  }

  committed(endOffset: bigint, values: readonly Buffer[]) {
    if (endOffset > this.committedOffset) {
      const baseOffset = endOffset - BigInt(values.length || 1);
      check(baseOffset === this.committedOffset, "committed logs agree", () => `a batch spans ${this.committedOffset}`);
      this.values.push(...values.map(String));
      this.#batches.set(endOffset, { text: values.join(), count: this.values.length });
      this.committedOffset = endOffset;
    }
    const known = this.#batches.get(endOffset)?.text;
    check(known === values.join(), "committed logs agree", () => `at ${endOffset}: "${known}" and "${values}"`);
  }

  snapshotRead(endOffset: bigint, values: readonly Buffer[]) {
    const count = this.#batches.get(endOffset)?.count;
    const isPrefix = count === values.length && values.join() === this.values.slice(0, count).join();
    check(isPrefix, "a snapshot equals the committed log up to its end", () => `at ${endOffset}`);
    check(endOffset <= this.releasedOffset, "no snapshot passes the released offset", () => `at ${endOffset}`);
  }

  identified(identity: Uuid | undefined) {
    this.#identity ??= identity;
    check(identity === undefined || identity === this.#identity, "the log has one identity");
  }
}
