import type { Client, ClientReadableStream, StatusObject } from "@grpc/grpc-js";
import type { MethodDefinition } from "@grpc/proto-loader";
import { type Address, formatAddress } from "../base/address.ts";
import { type Clock, delay } from "../base/clock.ts";
import { invariant, OperatorError } from "../base/errors.ts";
import { Channel } from "./channel.ts";
import { fromStatus } from "./errors.ts";

const CONNECT_TIMEOUT_MS = 3_000;
/** How long to try when no controller has ever answered: the addresses are then more likely wrong than down. */
const FIRST_CONTACT_MS = 1_500;
const RETRY_DELAY_MS = 100;
/** Of the addresses that redirects name, only the latest are kept. */
const MAX_LEARNED_ADDRESSES = 8;

export interface ControlClientOptions {
  /** Of any of the controllers. */
  readonly addresses: readonly Address[];
  readonly clock: Clock;
  /** Told why, each time that no active controller was found and the client is going to look again. */
  readonly onRetry?: (reason: string) => void;
}

type Method<Request, Response> = MethodDefinition<Request, never, unknown, Response>;

/**
 * Calls whichever controller is active, through elections and failovers, so a method must be safe to repeat.
 * A deadline is a time of the clock's `nowMs`, or Infinity. Every failure is an OperatorError.
 */
export class ControlClient {
  readonly #options: ControlClientOptions;
  #learned: Address[] = [];
  #everAnswered = false;

  constructor(options: ControlClientOptions) {
    this.#options = options;
  }

  async call<Request, Response>(
    method: Method<Request, Response>,
    request: NoInfer<Request>,
    deadlineMs: number,
  ): Promise<Response> {
    for await (const response of this.stream(method, request, deadlineMs)) return response;
    invariant(false, "a stream ends only by failing");
  }

  /** Begins again on the next active controller when the stream breaks, until the reader stops or the deadline. */
  async *stream<Request, Response>(
    method: Method<Request, Response>,
    request: NoInfer<Request>,
    deadlineMs: number,
  ): AsyncGenerator<Response> {
    const { clock, onRetry } = this.#options;
    const firstContactByMs = Math.min(deadlineMs, clock.nowMs() + FIRST_CONTACT_MS);
    for (;;) {
      const outcomes = yield* this.#tryEach(method, request, deadlineMs);
      if (!this.#everAnswered && clock.nowMs() >= firstContactByMs) throw nobodyAnswers([...outcomes.keys()]);
      const reason = [...outcomes].map(([address, outcome]) => `${address} ${outcome}`).join("; ");
      if (this.#everAnswered && clock.nowMs() + RETRY_DELAY_MS >= deadlineMs) throw noActiveController(reason);
      if (this.#everAnswered) onRetry?.(reason);
      await delay(clock, RETRY_DELAY_MS);
    }
  }

  /** One round: tries each address once, in the order they connect, and returns what became of each. */
  async *#tryEach<Request, Response>(
    method: Method<Request, Response>,
    request: Request,
    deadlineMs: number,
  ): AsyncGenerator<Response, Map<string, string>> {
    const { addresses, clock } = this.#options;
    const outcomes = new Map<string, string>();
    const untried = new Set<Channel>();
    const dial = (address: Address): void => {
      if (outcomes.has(formatAddress(address))) return;
      outcomes.set(formatAddress(address), "does not answer");
      untried.add(new Channel(address, clock, Math.min(CONNECT_TIMEOUT_MS, deadlineMs - clock.nowMs())));
    };
    for (const address of [...addresses, ...this.#learned]) dial(address);
    try {
      while (untried.size > 0) {
        const channel = await Promise.race([...untried].map((each) => each.client.then(() => each)));
        const client = await channel.client;
        if (client) {
          this.#everAnswered = true;
          const status = yield* this.#read(send(client, method, request), channel.address, deadlineMs);
          const setback = status && fromStatus(status, channel.address);
          if (setback?.kind === "final") throw setback.error;
          outcomes.set(channel.address, setback?.kind === "standby" ? "is a standby" : "broke off");
          if (setback?.kind === "standby" && setback.active !== undefined) dial(this.#learn(setback.active));
        }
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
function send<Request, Response>(
  client: Client,
  { path, requestSerialize, responseDeserialize }: Method<Request, Response>,
  request: Request,
): ClientReadableStream<Response> {
  const call = client.makeServerStreamRequest(path, requestSerialize, responseDeserialize, request);
  // Cancelling raises an error after the reader has left.
  return call.on("error", () => {});
}

function nobodyAnswers(addresses: readonly string[]): OperatorError {
  return new OperatorError(
    `No Pontoon controller answers at ${addresses.join(", ")}.`,
    "Start the controllers with `pontoon start FILE`, or give their pontoon.control.listener addresses (by default " +
      "the quorum's port plus 1) in --control or PONTOON_CONTROL.",
  );
}

function noActiveController(reason: string): OperatorError {
  return new OperatorError(
    `No active controller was found before the timeout: ${reason}.`,
    "Check that most of the controllers are running and can reach each other, and list them all in --control.",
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
