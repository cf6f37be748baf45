import type { Random } from "../../../src/base/random.ts";
import type { Outcome, Request } from "../../../src/raft/core/messages.ts";
import type { Timeline } from "../../support/simulation/timeline.ts";
import type { SimulatedVoter } from "./voter.ts";

const REQUEST_TIMEOUT_MS = 2000;

/** Worse than TCP: it also reorders and repeats requests, and may deliver one long after its sender has died. */
export class Network {
  /** In thousandths, for each message. */
  rates = { drop: 0, duplicate: 0, longDelay: 0 };
  /** Links that are down, as `from>to`. */
  readonly cut = new Set<string>();

  constructor(
    readonly timeline: Timeline,
    readonly random: Random,
    readonly voters: ReadonlyMap<number, SimulatedVoter>,
  ) {}

  /** `done` is called exactly once. */
  call(to: number, request: Request, done: (outcome: Outcome) => void) {
    let isSettled = false;
    const settle = (outcome: Outcome) => {
      if (isSettled) return;
      isSettled = true;
      cancelTimeout();
      done(outcome);
    };
    const cancelTimeout = this.timeline.after(REQUEST_TIMEOUT_MS, () => settle("failed"));
    const deliver = () =>
      this.voters.get(to)?.receive(request, (outcome) => this.#carry(to, request.from, () => settle(outcome)));
    this.#carry(request.from, to, deliver);
    if (this.#happens(this.rates.duplicate)) this.#carry(request.from, to, deliver);
  }

  #carry(from: number, to: number, arrive: () => void) {
    if (this.cut.has(`${from}>${to}`) || this.#happens(this.rates.drop)) return;
    this.timeline.after(1 + this.random.below(this.#happens(this.rates.longDelay) ? 3000 : 8), arrive);
  }

  #happens(thousandths: number) {
    return thousandths > 0 && this.random.below(1000) < thousandths;
  }
}
