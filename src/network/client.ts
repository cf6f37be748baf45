import type { Address } from "../base/address.ts";
import type { Loan } from "../base/buffer-pool.ts";
import { messageOf } from "../base/errors.ts";
import { errorNameOf } from "../protocol/error-codes.ts";
import { readResponseHeader, writeRequestHeader } from "../protocol/headers.ts";
import { type Api, commonVersions, type VersionRange } from "../protocol/message.ts";
import { ApiVersions } from "../protocol/messages/api-versions.ts";
import { DecodeError, Reader } from "../protocol/reader.ts";
import type { Decoded, Draft, Shape } from "../protocol/schema.ts";
import { Writer } from "../protocol/writer.ts";
import { Connection, NetworkError } from "./connection.ts";
import type { ClientGuard } from "./guards.ts";

export interface CallOptions {
  /** By default, the highest version that both sides have. */
  readonly version?: number;
  readonly timeoutMs?: number;
  /** Gets the reply's frame, whose memory the reply's byte fields share. */
  readonly loan?: Loan;
}

/** Calls to one node, answered in order. Every failure is a NetworkError, and the next call connects again. */
export interface Client {
  call<Request extends Shape, Response extends Shape>(
    api: Api<Request, Response>,
    request: NoInfer<Draft<Request>>,
    options?: CallOptions,
  ): Promise<Decoded<Response>>;
  /** Sends a request that is already encoded, header included, and returns the reply's frame. */
  relay(frame: Buffer, timeoutMs?: number): Promise<Buffer>;
  /** What the node advertises, by API key. */
  versions(timeoutMs?: number): Promise<ReadonlyMap<number, VersionRange>>;
  /** Fails the calls in flight, and every later one. */
  close(): void;
}

/** The listener's name decides how to log in. A voter's address has none. */
export interface Target extends Address {
  readonly name?: string;
}

/** How clients are made; a simulation passes its own. */
export type Dial = (target: Target) => Client;

const DEFAULT_TIMEOUT_MS = 30_000;
/** A login is renewed after this share of its life. */
const RENEW_LOGIN_AFTER = 0.8;

/** `guardOf` is asked for each connection. Where it gives none, the connection is PLAINTEXT. */
export function tcpDial(clientId: string, guardOf?: (target: Target) => ClientGuard | undefined): Dial {
  return dialOver((address, guard) => new Connection(address, guard), clientId, guardOf);
}

/** What a client needs of a connection. */
export type Wire = Pick<Connection, "isOpen" | "exchange" | "close">;

type Connect = (address: Address, guard: ClientGuard | undefined) => Wire;

export function dialOver(
  connect: Connect,
  clientId: string,
  guardOf?: (target: Target) => ClientGuard | undefined,
): Dial {
  return (target) => new WireClient(connect, target, clientId, () => guardOf?.(target));
}

interface Session {
  readonly connection: Wire;
  /** Settles only when any login is done, so every call waits for it. */
  versions: Promise<ReadonlyMap<number, VersionRange>>;
  renewLoginAtMs: number;
}

class WireClient implements Client {
  readonly #connect: Connect;
  readonly #address: Address;
  readonly #clientId: string;
  readonly #guard: () => ClientGuard | undefined;
  #session: Session | undefined;
  #lastCorrelationId = 0;
  #closed = false;

  constructor(connect: Connect, { host, port }: Address, clientId: string, guard: () => ClientGuard | undefined) {
    this.#connect = connect;
    this.#address = { host, port };
    this.#guard = guard;
    this.#clientId = clientId;
  }

  async call<Request extends Shape, Response extends Shape>(
    api: Api<Request, Response>,
    request: Draft<Request>,
    { version, timeoutMs = DEFAULT_TIMEOUT_MS, loan }: CallOptions = {},
  ): Promise<Decoded<Response>> {
    const { connection, versions } = this.#open(timeoutMs);
    const offered = (await versions).get(api.key);
    const chosen = version ?? (offered && commonVersions(offered, api.versions)?.max);
    if (chosen === undefined) throw new NetworkError(this.#address, `it does not serve ${api.name}`);
    return this.#send(connection, api, request, chosen, timeoutMs, loan);
  }

  async relay(frame: Buffer, timeoutMs = DEFAULT_TIMEOUT_MS): Promise<Buffer> {
    const { connection, versions } = this.#open(timeoutMs);
    await versions;
    return connection.exchange(frame, timeoutMs);
  }

  async versions(timeoutMs = DEFAULT_TIMEOUT_MS): Promise<ReadonlyMap<number, VersionRange>> {
    return this.#open(timeoutMs).versions;
  }

  close(): void {
    this.#closed = true;
    this.#session?.connection.close();
  }

  #open(timeoutMs: number): Session {
    if (this.#closed) throw new NetworkError(this.#address, "the client was closed");
    if (!this.#session?.connection.isOpen) {
      const connection = this.#connect(this.#address, this.#guard());
      this.#session = { connection, versions: this.#negotiate(connection, timeoutMs), renewLoginAtMs: 0 };
    }
    const session = this.#session;
    if (performance.now() >= session.renewLoginAtMs) {
      session.renewLoginAtMs = Number.POSITIVE_INFINITY;
      session.versions = session.versions.then((versions) => this.#logIn(session, timeoutMs).then(() => versions));
    }
    return session;
  }

  async #logIn(session: Session, timeoutMs: number): Promise<void> {
    const { connection } = session;
    const guard = this.#guard();
    try {
      const lifeMs = await guard?.logIn?.((api, body, version) =>
        this.#send(connection, api, body, version, timeoutMs),
      );
      if (lifeMs) session.renewLoginAtMs = performance.now() + lifeMs * RENEW_LOGIN_AFTER;
    } catch (error) {
      connection.close();
      if (error instanceof NetworkError) throw error;
      const failure = new NetworkError(this.#address, `the login of ${guard?.origin} failed: ${messageOf(error)}`);
      guard?.onRefused?.(failure.message);
      throw failure;
    }
  }

  /** Version 0 is the one that every release answers. */
  async #negotiate(connection: Wire, timeoutMs: number): Promise<ReadonlyMap<number, VersionRange>> {
    const { errorCode, apiKeys } = await this.#send(connection, ApiVersions, {}, 0, timeoutMs);
    if (errorCode !== 0) {
      connection.close();
      throw new NetworkError(this.#address, `ApiVersions failed with ${errorNameOf(errorCode)}`);
    }
    return new Map(apiKeys.map((api) => [api.apiKey, { min: api.minVersion, max: api.maxVersion }]));
  }

  async #send<Request extends Shape, Response extends Shape>(
    connection: Wire,
    api: Api<Request, Response>,
    request: Draft<Request>,
    apiVersion: number,
    timeoutMs: number,
    loan?: Loan,
  ): Promise<Decoded<Response>> {
    const correlationId = (this.#lastCorrelationId + 1) % 2 ** 31;
    this.#lastCorrelationId = correlationId;
    const writer = new Writer();
    writeRequestHeader(writer, api, { apiVersion, correlationId, clientId: this.#clientId });
    api.request.write(writer, request, apiVersion);
    const frame = await connection.exchange(writer.finish(), timeoutMs);
    loan?.add(frame);
    const reader = new Reader(frame);
    try {
      if (readResponseHeader(reader, api, apiVersion) !== correlationId) throw new DecodeError("wrong correlation id");
      return api.response.read(reader, apiVersion);
    } catch (error) {
      if (!(error instanceof DecodeError)) throw error;
      connection.close();
      throw new NetworkError(this.#address, `its ${api.name} reply is malformed (${error.message})`);
    }
  }
}
