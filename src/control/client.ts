import { type Client, type ClientReadableStream, Metadata, type StatusObject } from "@grpc/grpc-js";
import type { MethodDefinition } from "@grpc/proto-loader";
import { type Address, formatAddress } from "../base/address.ts";
import { type Clock, delay } from "../base/clock.ts";
import { invariant, OperatorError } from "../base/errors.ts";
import { Channel } from "./channel.ts";
import { type ClientCredentials, type ClientSecurity, clientCredentialsOf } from "./credentials.ts";
import { fromStatus } from "./errors.ts";

const CONNECT_TIMEOUT_MS = 3_000;
/** How long to try when no controller has ever answered: the addresses are then more likely wrong than down. */
const FIRST_CONTACT_MS = 1_500;
const RETRY_DELAY_MS = 100;
/** Of the addresses that redirects name, only the latest are kept. */
const MAX_LEARNED_ADDRESSES = 8;

export interface ControlClientOptions extends ClientSecurity {
  /** Of any of the controllers. */
  readonly addresses: readonly Address[];
  readonly clock: Clock;
  /** Told why, each time that no active controller was found and the client is going to look again. */
  readonly onRetry?: (reason: string) => void;
}

type Method<Request, Response> = MethodDefinition<Request, never, unknown, Response>;

/** A function is asked before each attempt. `retry` says that an earlier one may have been applied. */
type Requested<Request> = Request | ((retry: boolean) => Request);

interface Job<Request, Response> {
  readonly method: Method<Request, Response>;
  readonly request: Requested<Request>;
  readonly deadlineMs: number;
  mayBeApplied: boolean;
}

const NO_ANSWER = "does not answer";
const LOOPBACK_HINT = "Without pontoon.control.authentication, a controller serves only its own machine by default.";

/**
 * Calls whichever controller is active, through elections and failovers, so a method must be safe to repeat.
 * A deadline is a time of the clock's `nowMs`, or Infinity. Every failure is an OperatorError.
 */
export class ControlClient {
  readonly #options: ControlClientOptions;
  readonly #credentials: ClientCredentials;
  #learned: Address[] = [];
  #everAnswered = false;

  constructor(options: ControlClientOptions) {
    this.#options = options;
    this.#credentials = clientCredentialsOf(options);
  }

  async call<Request extends object, Response>(
    method: Method<Request, Response>,
    request: Requested<NoInfer<Request>>,
    deadlineMs: number,
  ): Promise<Response> {
    for await (const response of this.stream(method, request, deadlineMs)) return response;
    invariant(false, "a stream ends only by failing");
  }

  /** Begins again on the next active controller when the stream breaks, until the reader stops or the deadline. */
  async *stream<Request extends object, Response>(
    method: Method<Request, Response>,
    request: Requested<NoInfer<Request>>,
    deadlineMs: number,
  ): AsyncGenerator<Response> {
    const { clock, onRetry } = this.#options;
    const firstContactByMs = Math.min(deadlineMs, clock.nowMs() + FIRST_CONTACT_MS);
    const job = { method, request, deadlineMs, mayBeApplied: false };
    for (;;) {
      const outcomes = yield* this.#tryEach(job);
      if (!this.#everAnswered && clock.nowMs() >= firstContactByMs) throw nobodyAnswers(outcomes);
      const reason = [...outcomes].map(([address, outcome]) => `${address} ${outcome}`).join("; ");
      if (this.#everAnswered && clock.nowMs() + RETRY_DELAY_MS >= deadlineMs) throw noActiveController(reason);
      if (this.#everAnswered) onRetry?.(reason);
      await delay(clock, RETRY_DELAY_MS);
    }
  }

  /** One round: tries each address once, in the order they connect, and returns what became of each. */
  async *#tryEach<Request extends object, Response>(
    job: Job<Request, Response>,
  ): AsyncGenerator<Response, Map<string, string>> {
    const { deadlineMs } = job;
    const { secureContext, authorization } = this.#credentials;
    const { addresses, clock } = this.#options;
    const outcomes = new Map<string, string>();
    const untried = new Set<Channel>();
    const dial = (address: Address): void => {
      if (outcomes.has(formatAddress(address))) return;
      outcomes.set(formatAddress(address), NO_ANSWER);
      untried.add(new Channel(address, secureContext, clock, Math.min(CONNECT_TIMEOUT_MS, deadlineMs - clock.nowMs())));
    };
    for (const address of [...addresses, ...this.#learned]) dial(address);
    try {
      while (untried.size > 0) {
        const channel = await Promise.race([...untried].map((each) => each.client.then(() => each)));
        const client = await channel.client;
        if (client) {
          this.#everAnswered = true;
          const status = yield* this.#read(send(client, job, authorization), channel.address, deadlineMs);
          const setback = status && fromStatus(status, channel.address);
          if (setback?.kind === "final") throw setback.error;
          outcomes.set(channel.address, setback?.kind === "standby" ? "is a standby" : "broke off");
          job.mayBeApplied ||= setback?.kind !== "standby" || setback.interrupted;
          if (setback?.kind === "standby" && setback.active !== undefined) dial(this.#learn(setback.active));
        } else outcomes.set(channel.address, channel.problem ?? NO_ANSWER);
        untried.delete(channel);
        channel.close();
      }
      return outcomes;
    } finally {
      for (const channel of untried) channel.close();
    }
  }

  /** Yields the responses of one call, and returns the status that it failed with, if any. */
  async *#read<Response>(
    call: ClientReadableStream<Response>,
    address: string,
    deadlineMs: number,
  ): AsyncGenerator<Response, StatusObject | undefined> {
    const { clock } = this.#options;
    const expire = (): void => void call.destroy(stillWaiting(address));
    const cancelTimer = Number.isFinite(deadlineMs) ? clock.after(deadlineMs - clock.nowMs(), expire) : undefined;
    try {
      yield* call;
      return undefined;
    } catch (error) {
      if (error instanceof OperatorError) throw error;
      return error as StatusObject;
    } finally {
      cancelTimer?.();
      call.cancel();
    }
  }

  #learn(address: Address): Address {
    const others = this.#learned.filter((other) => formatAddress(other) !== formatAddress(address));
    this.#learned = [address, ...others].slice(0, MAX_LEARNED_ADDRESSES);
    return address;
  }
}

/** On the wire a unary call is a stream of one message, so one path serves both. */
function send<Request extends object, Response>(
  client: Client,
  { method: { path, requestSerialize, responseDeserialize }, request, mayBeApplied }: Job<Request, Response>,
  authorization: string | undefined,
): ClientReadableStream<Response> {
  const metadata = new Metadata();
  if (authorization) metadata.set("authorization", authorization);
  const message = typeof request === "function" ? request(mayBeApplied) : request;
  const call = client.makeServerStreamRequest(path, requestSerialize, responseDeserialize, message, metadata);
  // Cancelling raises an error after the reader has left.
  return call.on("error", () => {});
}

function nobodyAnswers(outcomes: ReadonlyMap<string, string>): OperatorError {
  const message = `No Pontoon controller answers at ${[...outcomes.keys()].join(", ")}.`;
  const [address, problem] = [...outcomes].find(([, outcome]) => outcome !== NO_ANSWER) ?? [];
  if (problem) {
    return new OperatorError(
      `${message} ${address} ${problem}.`,
      "Check that it is a pontoon.control.listener. With pontoon.control.authentication, give --tls-ca the authority " +
        "of the controllers' certificates, and --control a host that those hold. Without it, give no login or TLS flag.",
    );
  }
  return new OperatorError(
    message,
    "Start the controllers with `pontoon start FILE`, or give their pontoon.control.listener addresses (by default " +
      `the quorum's port plus 1) in --control or PONTOON_CONTROL. ${LOOPBACK_HINT}`,
  );
}

function noActiveController(reason: string): OperatorError {
  return new OperatorError(
    `No active controller was found before the timeout: ${reason}.`,
    "Check that most of the controllers are running and can reach each other, and list them all in --control. " +
      `While the active one is Apache's, use Apache's tools. ${LOOPBACK_HINT}`,
    "timeout",
  );
}

function stillWaiting(address: string): OperatorError {
  return new OperatorError(
    `Still waiting for the controller at ${address} at the timeout.`,
    "Work that it has begun goes on. Run the command again, or give it a longer --timeout.",
    "timeout",
  );
}
