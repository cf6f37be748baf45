// Where one partition must be going, from what one client has been told of its reassignments.
import { check } from "../support/simulation/history.ts";

/** Null cancels the move that is under way, and so may lead to any earlier target. */
type Target = readonly number[] | null;

export class MovePromise {
  #acknowledged: Target;
  /** These may have taken effect, but not after a later acknowledgement. */
  #earlier: Target[] = [];
  /** These may take effect at any time. */
  readonly #unanswered: Target[] = [];

  constructor(replicas: readonly number[]) {
    this.#acknowledged = replicas;
  }

  asked(target: Target) {
    this.#unanswered.push(target);
  }

  /** Of the last one asked. */
  answered(isAcknowledged: boolean, found: readonly number[]) {
    const target = this.#unanswered.pop();
    if (!isAcknowledged) return void this.#earlier.push(target);
    this.#acknowledged = target ?? found;
    this.#earlier = [];
  }

  check(invariant: string, found: readonly number[]) {
    const allowed = [this.#acknowledged, ...this.#earlier, ...this.#unanswered];
    const isKept = allowed.some((target) => target === null || String(target) === String(found));
    check(isKept, invariant, () => `A client was told of a move to ${this.#acknowledged}, but it goes to ${found}.`);
  }
}
