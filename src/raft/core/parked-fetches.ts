import type { Context } from "./context.ts";
import type { FetchRequest } from "./messages.ts";
import { MAX_OBSERVERS } from "./observers.ts";

/** Shorter than any request timeout that goes with a longer wait. */
const MAX_WAIT_MS = 10_000;

/** Under a run of writes, the new high watermark then rides with the next records, which spares each a round trip. */
const OFFSETS_WAIT_MS = 5;

/** `offsets-moved` if there is news for the fetch, but only of the high watermark or the released offset. */
export type Tried = "answered" | "offsets-moved" | "no-news";

/** Answers the fetch if there is data for it, or if it must. */
type TryAnswer = (ticket: number, request: FetchRequest, must: boolean) => Tried;

interface Parked {
  readonly request: FetchRequest;
  /** It includes stalls, because the fetcher's clock does. */
  deadlineMs: number;
}

/** Long polls. They are looked at again only when something has moved or a wait is over. */
export class ParkedFetches {
  readonly #context: Context;
  readonly #tryAnswer: TryAnswer;
  readonly #byTicket = new Map<number, Parked>();
  #nextDeadlineMs = Infinity;
  #seen: readonly unknown[] = [];

  constructor(context: Context, tryAnswer: TryAnswer) {
    this.#context = context;
    this.#tryAnswer = tryAnswer;
  }

  add(ticket: number, request: FetchRequest): void {
    const { nowMs, stalledMs } = this.#context;
    const must = request.maxWaitMs === 0 || this.#byTicket.size >= MAX_OBSERVERS;
    const parked = { request, deadlineMs: nowMs + stalledMs + Math.min(request.maxWaitMs, MAX_WAIT_MS) };
    this.#keep(ticket, parked, this.#tryAnswer(ticket, request, must));
  }

  poll(): void {
    const context = this.#context;
    const { log, stalledMs } = context;
    const state = [log.end.endOffset, context.highWatermark, context.releasedOffset, log.latestSnapshot];
    const hasMoved = state.some((value, index) => value !== this.#seen[index]);
    if (!context.isDue(this.#nextDeadlineMs - stalledMs) && !hasMoved) return;
    this.#seen = state;
    this.#nextDeadlineMs = Infinity;
    for (const [ticket, parked] of this.#byTicket) {
      const isOver = context.isDue(parked.deadlineMs - stalledMs);
      this.#keep(ticket, parked, isOver || hasMoved ? this.#tryAnswer(ticket, parked.request, isOver) : "no-news");
    }
  }

  /** Empties it, and returns the tickets that are owed a reply. */
  drain(): number[] {
    const tickets = [...this.#byTicket.keys()];
    this.#byTicket.clear();
    return tickets;
  }

  #keep(ticket: number, parked: Parked, tried: Tried): void {
    if (tried === "answered") {
      this.#byTicket.delete(ticket);
      return;
    }
    const { nowMs, stalledMs } = this.#context;
    if (tried === "offsets-moved") parked.deadlineMs = Math.min(parked.deadlineMs, nowMs + stalledMs + OFFSETS_WAIT_MS);
    this.#byTicket.set(ticket, parked);
    this.#nextDeadlineMs = Math.min(this.#nextDeadlineMs, parked.deadlineMs);
    // The driver sets its timer by the deadlines that it is asked about.
    this.#context.isDue(parked.deadlineMs - stalledMs);
  }
}
