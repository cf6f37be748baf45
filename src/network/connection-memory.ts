// One connection's part of its listener's two budgets.
import type { ByteBudget, Holder } from "./byte-budget.ts";
import type { PeerMemory } from "./dispatch.ts";

/** About what an entry of a request's lists costs once it is decoded, with a handler's state for it. */
const BYTES_PER_ENTRY = 128;

export interface Budgets {
  readonly requests: ByteBudget;
  readonly replies: ByteBudget;
}

export class ConnectionMemory implements PeerMemory {
  readonly #budgets: Budgets;
  readonly #sender: Holder;
  readonly #reader: Holder;
  /** Set while the request in hand waits with what it has gathered, for which its peer is not to blame. */
  #sendNow: (() => void) | undefined;
  #isClosed = false;
  #bufferedBytes = 0;
  /** Of the request in hand. */
  #frameBytes = 0;
  #entryBytes = 0;
  /** The entries of earlier requests whose replies are owed. */
  #owedBytes = 0;

  constructor(budgets: Budgets, refuse: (problem: string) => void) {
    const holder = (what: string, key: string, { limitBytes }: ByteBudget): Holder => ({
      evict: () => {
        this.close();
        refuse(`its ${what} is the oldest of those that fill ${key} (${limitBytes} bytes)`);
      },
    });
    this.#budgets = budgets;
    this.#sender = holder("unfinished request", "queued.max.request.bytes", budgets.requests);
    const reader = holder("unread reply", "pontoon.queued.max.response.bytes", budgets.replies);
    this.#reader = { evict: () => (this.#sendNow ?? reader.evict)() };
  }

  noteBuffered(bytes: number): void {
    this.#bufferedBytes = bytes;
    this.#charge();
  }

  beginRequest(frameBytes: number, bufferedBytes: number): void {
    this.#frameBytes = frameBytes;
    this.noteBuffered(bufferedBytes);
  }

  noteEntries(count: number): void {
    this.#entryBytes += count * BYTES_PER_ENTRY;
    this.#charge();
  }

  /** Sends the connection to the back of the line. Returns what `noteAnswered` takes once an owed reply has gone. */
  endRequest(isReplyOwed: boolean): number {
    const keptBytes = isReplyOwed ? this.#entryBytes : 0;
    this.#sendNow = undefined;
    this.#owedBytes += keptBytes;
    this.#frameBytes = this.#entryBytes = 0;
    this.#budgets.requests.release(this.#sender);
    this.#charge();
    return keptBytes;
  }

  noteAnswered(keptBytes: number): void {
    this.#owedBytes -= keptBytes;
    this.#charge();
  }

  replyRoomBytes(): number {
    return this.#budgets.replies.shareBytes();
  }

  holdGathered(bytes: number, sendNow: () => void): void {
    this.#sendNow = sendNow;
    this.holdReply(bytes);
  }

  holdReply(bytes: number): void {
    if (!this.#isClosed) this.#budgets.replies.hold(this.#reader, bytes);
  }

  /** As `holdReply`, for a reply that has just begun to go, or has moved. It goes to the back of the line. */
  renewReply(bytes: number): void {
    this.#budgets.replies.release(this.#reader);
    this.holdReply(bytes);
  }

  close(): void {
    this.#isClosed = true;
    this.#budgets.requests.release(this.#sender);
    this.#budgets.replies.release(this.#reader);
  }

  #charge(): void {
    const bytes = this.#bufferedBytes + this.#frameBytes + this.#entryBytes + this.#owedBytes;
    if (!this.#isClosed) this.#budgets.requests.hold(this.#sender, bytes);
  }
}
