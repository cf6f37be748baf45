import type { Address } from "../../src/base/address.ts";
import { type Cancel, systemClock } from "../../src/base/clock.ts";
import { type Ensemble, Link } from "./link.ts";
import { Code, Opcode, RawRequest } from "./wire.ts";
import { type SessionState, ZooKeeperError } from "./zookeeper.ts";

// Shares of the session timeout.
const PING_EVERY = 1 / 12;
const TRUST_FOR = 1 / 3;
const LEAVE_SILENT_SERVER_AFTER = 2 / 3;
/** Only a server can say that a session expired, and one restored from a backup never answers this session again. */
const GIVE_UP_AFTER = 2;

const MAX_CLOSE_MS = 2000;

export type Settle<T> = (error: unknown, value?: T) => void;

interface Call {
  readonly send: () => void;
  readonly fail: (error: ZooKeeperError) => void;
}

/** The life of one session: its state, its heartbeat, and a deadline on every call. */
export class Session {
  readonly #link: Link;
  readonly #listeners = new Set<(state: SessionState) => void>();
  readonly #open = new Set<Call>();
  /** Calls wait here rather than in the library, so that one whose deadline passes is never sent. */
  readonly #unsent = new Set<Call>();
  #trustedUntilMs = 0;
  #announced: SessionState = "disconnected";
  #ending: ZooKeeperError | undefined;
  #closed: Promise<void> = Promise.resolve();
  #cancelHeartbeat: Cancel | undefined;
  #cancelDistrust: Cancel | undefined;

  constructor(ensemble: Ensemble, timeoutMs: number, onDown: (server: Address, problem: string) => void) {
    this.#link = new Link(ensemble, timeoutMs, {
      alive: (sentAtMs) => this.#trust(sentAtMs),
      down: (server, problem) => {
        this.#announce();
        onDown(server, problem);
      },
      expired: () => this.abandon("The ZooKeeper session has expired"),
    });
  }

  /** Read off the clock, so that it is right even before the timers of a process that was paused have run. */
  get state(): SessionState {
    if (this.#ending) return "ended";
    return this.#link.isUp && systemClock.nowMs() < this.#trustedUntilMs ? "connected" : "disconnected";
  }

  onStateChange(listener: (state: SessionState) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Starts the call once there is a connection. It has one session timeout to finish. */
  call<T>(start: (link: Link, settle: Settle<T>) => void, timeoutMs = this.#link.sessionTimeoutMs): Promise<T> {
    if (this.#ending) return Promise.reject(this.#ending);
    return new Promise((resolve, reject) => {
      const settle: Settle<T> = (error, value) => {
        cancelDeadline();
        this.#open.delete(call);
        this.#unsent.delete(call);
        if (error) reject(error);
        else resolve(value as T);
        if (codeOf(error) === Code.SESSION_EXPIRED) this.abandon("The ZooKeeper session has expired");
      };
      const send = (): void => {
        this.#unsent.delete(call);
        try {
          start(this.#link, settle);
        } catch (error) {
          settle(error);
        }
      };
      const call: Call = { send, fail: settle };
      const cancelDeadline = systemClock.after(timeoutMs, () =>
        settle(new ZooKeeperError("unreachable", `ZooKeeper did not answer within ${timeoutMs} ms.`)),
      );
      this.#open.add(call);
      if (this.#link.isUp) send();
      else this.#unsent.add(call);
    });
  }

  /** If no server can be told, the session is left to time out. */
  close(): Promise<void> {
    if (this.#ending) return this.#closed;
    this.#closed = new Promise((resolve) => {
      const finish = (): void => {
        cancelDeadline();
        this.#link.stop();
        resolve();
      };
      const cancelDeadline = systemClock.after(this.#link.isUp ? MAX_CLOSE_MS : 0, finish);
      if (this.#link.isUp) this.#link.send(new RawRequest(Opcode.closeSession), finish);
    });
    this.#end("The ZooKeeper session was closed");
    return this.#closed;
  }

  abandon(why: string): void {
    this.#link.stop();
    if (!this.#ending) this.#end(why);
  }

  #end(why: string): void {
    this.#ending = new ZooKeeperError("expired", `${why}.`);
    this.#cancelHeartbeat?.();
    this.#cancelDistrust?.();
    for (const call of this.#open) call.fail(this.#ending);
    this.#announce();
  }

  /** Trust runs from when the question was sent, since its answer may have waited in a buffer for any time. */
  #trust(sentAtMs: number): void {
    if (this.#ending) return;
    this.#trustedUntilMs = sentAtMs + this.#link.sessionTimeoutMs * TRUST_FOR;
    this.#cancelDistrust?.();
    this.#cancelDistrust = systemClock.after(this.#trustedUntilMs - systemClock.nowMs(), () => {
      this.#trustedUntilMs = 0;
      this.#announce();
    });
    if (!this.#cancelHeartbeat) this.#scheduleHeartbeat();
    for (const call of [...this.#unsent]) call.send();
    this.#announce();
  }

  #scheduleHeartbeat(): void {
    const timeoutMs = this.#link.sessionTimeoutMs;
    this.#cancelHeartbeat = systemClock.after(timeoutMs * PING_EVERY, () => {
      this.#scheduleHeartbeat();
      const silentMs = Math.round(systemClock.nowMs() - this.#link.heardAtMs);
      if (silentMs > timeoutMs * GIVE_UP_AFTER) this.abandon(`ZooKeeper was out of reach for ${silentMs} ms`);
      else if (this.#link.isUp && silentMs > timeoutMs * LEAVE_SILENT_SERVER_AFTER) this.#link.drop("it fell silent");
      else this.#link.ping();
    });
  }

  #announce(): void {
    const { state } = this;
    if (state === this.#announced) return;
    this.#announced = state;
    // A listener may end the session, and the others must then not hear of the earlier state last.
    for (const listener of [...this.#listeners]) if (this.#announced === state) listener(state);
  }
}

/** ZooKeeper's error code, whether the library or the link reports it. */
export function codeOf(error: unknown): number | undefined {
  return error instanceof Error && "code" in error && typeof error.code === "number" ? error.code : undefined;
}
