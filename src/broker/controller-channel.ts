// Calls to whichever controller is active.
import { setMaxListeners } from "node:events";
import { type Clock, delay, every } from "../base/clock.ts";
import type { Client, Dial } from "../network/client.ts";
import { NetworkError } from "../network/connection.ts";
import { ErrorCode } from "../protocol/error-codes.ts";
import type { Api, VersionRange } from "../protocol/message.ts";
import type { Decoded, Draft, Shape } from "../protocol/schema.ts";
import type { Voter } from "../raft/quorum.ts";
import { searchDelayMs } from "../raft/search-delay.ts";

const DEFAULT_TIMEOUT_MS = 30_000;
const LEADER_CHECK_INTERVAL_MS = 100;

export interface ControllerChannelOptions {
  readonly voters: readonly Voter[];
  readonly leaderId: () => number | undefined;
  /** A connection is served in order, so calls beyond this many wait behind others. */
  readonly connections: number;
  readonly dial: Dial;
  readonly clock: Clock;
}

export class ControllerChannel {
  readonly #options: ControllerChannelOptions;
  readonly #closing = new AbortController();
  #voter: Voter | undefined;
  #lines: { readonly client: Client; calls: number }[] = [];
  #versions: ReadonlyMap<number, VersionRange> | undefined;

  constructor(options: ControllerChannelOptions) {
    this.#options = options;
    setMaxListeners(0, this.#closing.signal);
  }

  get knowsLeader(): boolean {
    return this.#options.leaderId() !== undefined;
  }

  /** What the last controller that was called serves, by API key. */
  get versions(): ReadonlyMap<number, VersionRange> | undefined {
    return this.#versions;
  }

  /** Tries again on NOT_CONTROLLER and on a lost connection. Rejects with a NetworkError when time runs out. */
  async call<Request extends Shape, Response extends Shape>(
    api: Api<Request, Response>,
    request: NoInfer<Draft<Request>>,
    timeoutMs = DEFAULT_TIMEOUT_MS,
  ): Promise<Decoded<Response>> {
    const { clock, voters } = this.#options;
    const { signal } = this.#closing;
    const deadlineMs = clock.nowMs() + timeoutMs;
    let failure: NetworkError | undefined;
    // A leader that hangs keeps its connections open, so a call to it ends when another is known to lead.
    const stopChecking = every(clock, LEADER_CHECK_INTERVAL_MS, () => this.#followLeader());
    try {
      for (let failures = 0; !signal.aborted && clock.nowMs() < deadlineMs; failures++) {
        const outcome = await this.#attempt(api, request, deadlineMs - clock.nowMs());
        if (outcome instanceof NetworkError) failure = outcome;
        else if (outcome) return outcome;
        await delay(clock, searchDelayMs(failures), signal);
      }
    } finally {
      stopChecking();
    }
    throw failure ?? new NetworkError(voters[0] as Voter, "the quorum has no active controller");
  }

  /** Fails the calls in flight, and every later one. */
  close(): void {
    this.#closing.abort();
    this.#hangUp();
  }

  async #attempt<Request extends Shape, Response extends Shape>(
    api: Api<Request, Response>,
    request: Draft<Request>,
    timeoutMs: number,
  ): Promise<Decoded<Response> | NetworkError | undefined> {
    this.#followLeader();
    const voter = this.#voter;
    if (!voter) return undefined;
    const { connections, dial } = this.#options;
    let [line] = this.#lines.toSorted((a, b) => a.calls - b.calls);
    if (!line || (line.calls > 0 && this.#lines.length < connections)) {
      line = { client: dial(voter), calls: 0 };
      this.#lines.push(line);
    }
    line.calls++;
    try {
      this.#versions = await line.client.versions(timeoutMs);
      const response = await line.client.call(api, request, { timeoutMs });
      const { errorCode, reason } = response as { errorCode?: number; reason?: string };
      if (errorCode !== ErrorCode.NOT_CONTROLLER) return response;
      return new NetworkError(voter, reason || "it is not the active controller");
    } catch (error) {
      if (error instanceof NetworkError) return error;
      throw error;
    } finally {
      line.calls--;
    }
  }

  #followLeader(): void {
    const leaderId = this.#options.leaderId();
    if (leaderId === undefined || leaderId === this.#voter?.id) return;
    this.#hangUp();
    this.#voter = this.#options.voters.find(({ id }) => id === leaderId);
  }

  #hangUp(): void {
    for (const { client } of this.#lines.splice(0)) client.close();
  }
}
