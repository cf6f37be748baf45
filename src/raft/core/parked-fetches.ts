import type { Context } from "./context.ts";
import type { FetchRequest } from "./messages.ts";
import { MAX_OBSERVERS } from "./observers.ts";

/** Shorter than any request timeout that goes with a longer wait. */
const MAX_WAIT_MS = 10_000;

/** Answers the fetch if there is news for it or if it must, and says whether it did. */
type TryAnswer = (ticket: number, request: FetchRequest, must: boolean) => boolean;

/** Long polls. They are looked at again only when something has moved or a wait is over. */
export class ParkedFetches {
  readonly #context: Context;
  readonly #tryAnswer: TryAnswer;
  /** Deadlines include stalls, because the fetcher's clock does. */
  readonly #byTicket = new Map<number, { readonly request: FetchRequest; readonly deadlineMs: number }>();
  #nextDeadlineMs = Infinity;
  #seen: readonly unknown[] = [];

  constructor(context: Context, tryAnswer: TryAnswer) {
    this.#context = context;
    this.#tryAnswer = tryAnswer;
  }

  add(ticket: number, request: FetchRequest): void {
    const { nowMs, stalledMs } = this.#context;
    if (this.#tryAnswer(ticket, request, request.maxWaitMs === 0 || this.#byTicket.size >= MAX_OBSERVERS)) return;
    const deadlineMs = nowMs + stalledMs + Math.min(request.maxWaitMs, MAX_WAIT_MS);
    this.#byTicket.set(ticket, { request, deadlineMs });
    this.#nextDeadlineMs = Math.min(this.#nextDeadlineMs, deadlineMs);
  }

  poll(): void {
    const context = this.#context;
    const { log, stalledMs } = context;
    const state = [log.end.endOffset, context.highWatermark, context.releasedOffset, log.latestSnapshot];
    const hasMoved = state.some((value, index) => value !== this.#seen[index]);
    if (!context.isDue(this.#nextDeadlineMs - stalledMs) && !hasMoved) return;
    this.#seen = state;
    this.#nextDeadlineMs = Infinity;
    for (const [ticket, { request, deadlineMs }] of this.#byTicket) {
      const isOver = context.isDue(deadlineMs - stalledMs);
      if ((isOver || hasMoved) && this.#tryAnswer(ticket, request, isOver)) this.#byTicket.delete(ticket);
      else this.#nextDeadlineMs = Math.min(this.#nextDeadlineMs, deadlineMs);
    }
  }

  /** Empties it, and returns the tickets that are owed a reply. */
  drain(): number[] {
    const tickets = [...this.#byTicket.keys()];
    this.#byTicket.clear();
    return tickets;
  }
}
