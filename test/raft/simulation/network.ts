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
  /** Links on which every connection is reset at once, as by a proxy with nothing behind it. */
  readonly reset = new Set<string>();

  constructor(
    readonly timeline: Timeline,
    readonly random: Random,
    readonly voters: ReadonlyMap<number, SimulatedVoter>,
  ) {}

  /** `done` is called exactly once. */
  call(to: number, request: Request, done: (outcome: Outcome) => void, from = request.from) {
    let isSettled = false;
    const settle = (outcome: Outcome) => {
      if (isSettled) return;
      isSettled = true;
      cancelTimeout();
      done(outcome);
    };
    const cancelTimeout = this.timeline.after(REQUEST_TIMEOUT_MS, () => settle("failed"));
    const respond = (outcome: Outcome) => this.#carry(to, from, () => settle(outcome));
    const deliver = () =>
      this.reset.has(`${from}>${to}`) ? respond("failed") : this.voters.get(to)?.receive(request, from, respond);
    this.#carry(from, to, deliver);
    if (this.#happens(this.rates.duplicate)) this.#carry(from, to, deliver);
  }

  #carry(from: number, to: number, arrive: () => void) {
    if (this.cut.has(`${from}>${to}`) || this.#happens(this.rates.drop)) return;
    this.timeline.after(1 + this.random.below(this.#happens(this.rates.longDelay) ? 3000 : 8), arrive);
  }

  #happens(thousandths: number) {
    return thousandths > 0 && this.random.below(1000) < thousandths;
  }
}
