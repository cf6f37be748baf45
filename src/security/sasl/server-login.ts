// SaslHandshake and SaslAuthenticate on one accepted connection: the first login, and each later one (KIP-368).
import { type Clock, delay } from "../../base/clock.ts";
import { encodeReply, readRequest } from "../../network/dispatch.ts";
import type { LoginReply, ServerLogin } from "../../network/guards.ts";
import { formatPrincipal, type Principal } from "../../network/identity.ts";
import type { Frame } from "../../network/reply.ts";
import { ErrorCode } from "../../protocol/error-codes.ts";
import { type RequestHeader, readRequestHeader } from "../../protocol/headers.ts";
import { type Api, includesVersion } from "../../protocol/message.ts";
import { ApiVersions } from "../../protocol/messages/api-versions.ts";
import { SaslAuthenticate, SaslHandshake } from "../../protocol/messages/sasl.ts";
import { Reader } from "../../protocol/reader.ts";
import { type Identity, LoginRefused, type ServerMechanism } from "./mechanism.ts";

export interface OfferedMechanism {
  readonly serve: ServerMechanism;
  /** 0 for no limit. */
  readonly maxSessionMs: number;
  /** For one that no config names. It is not listed, and is served only while this holds. */
  readonly onlyWhile?: () => boolean;
}

export interface LoginRules {
  readonly mechanisms: ReadonlyMap<string, OfferedMechanism>;
  /** Slows down guessing. */
  readonly refusalDelayMs: number;
  readonly clock: Clock;
}

interface Attempt {
  readonly name: string;
  readonly mechanism: OfferedMechanism;
  /** The messages come without Kafka's headers. */
  readonly isBare: boolean;
  steps?: ReturnType<ServerMechanism>;
}

const NOTHING = Buffer.alloc(0);

export class SaslLogin implements ServerLogin {
  readonly #rules: LoginRules;
  #session: { readonly principal: Principal; readonly mechanism: string; readonly endsAtMs: number } | undefined;
  #attempt: Attempt | undefined;

  constructor(rules: LoginRules) {
    this.#rules = rules;
  }

  get principal(): Principal | undefined {
    return this.#session?.principal;
  }

  intercept(frame: Buffer): Promise<LoginReply> | undefined {
    if (this.#attempt?.isBare) return this.#bareStep(this.#attempt, frame);
    const apiKey = new Reader(frame).int16();
    if (apiKey === SaslHandshake.key) return this.#handshake(new Reader(frame));
    if (apiKey === SaslAuthenticate.key) return this.#authenticate(new Reader(frame));
    if (this.#attempt) return this.#refuse(`it sent API ${apiKey} in the middle of a login`);
    if (!this.#session) {
      return apiKey === ApiVersions.key ? undefined : this.#refuse(`it sent API ${apiKey} without logging in`);
    }
    return this.#rules.clock.nowMs() < this.#session.endsAtMs ? undefined : this.#refuse("its session has expired");
  }

  async #handshake(reader: Reader): Promise<LoginReply> {
    const header = readRequestHeader(reader);
    if (!isServed(SaslHandshake, header)) return this.#refuse("its SaslHandshake has an unknown version");
    const { apiVersion, correlationId } = header;
    const name = readRequest(SaslHandshake, reader, apiVersion).mechanism;
    const listed = [...this.#rules.mechanisms].flatMap(([each, { onlyWhile }]) => (onlyWhile ? [] : [each]));
    const mechanisms = this.#session ? [this.#session.mechanism] : listed;
    const reply = (errorCode: number): Buffer =>
      encodeReply(SaslHandshake, { errorCode, mechanisms }, apiVersion, correlationId);
    const mechanism = name === (this.#session?.mechanism ?? name) ? this.#rules.mechanisms.get(name) : undefined;
    if (this.#attempt) return this.#refuse("it began a login twice", reply(ErrorCode.ILLEGAL_SASL_STATE));
    if (!mechanism || mechanism.onlyWhile?.() === false) {
      const problem = `it asked for a mechanism other than ${mechanisms.join(" or ")}`;
      return this.#refuse(problem, reply(ErrorCode.UNSUPPORTED_SASL_MECHANISM));
    }
    this.#attempt = { name, mechanism, isBare: apiVersion === 0 };
    return { frame: reply(ErrorCode.NONE) };
  }

  async #authenticate(reader: Reader): Promise<LoginReply> {
    const header = readRequestHeader(reader);
    if (!isServed(SaslAuthenticate, header)) return this.#refuse("its SaslAuthenticate has an unknown version");
    const { apiVersion, correlationId } = header;
    const { authBytes } = readRequest(SaslAuthenticate, reader, apiVersion);
    const failure = (errorCode: number, errorMessage: string): Buffer =>
      encodeReply(SaslAuthenticate, { errorCode, errorMessage }, apiVersion, correlationId);
    const attempt = this.#attempt;
    if (!attempt) {
      const reply = failure(ErrorCode.ILLEGAL_SASL_STATE, "SaslHandshake must come first.");
      return this.#refuse("it sent SaslAuthenticate without a handshake", reply);
    }
    const outcome = await this.#step(attempt, authBytes);
    if (outcome instanceof LoginRefused) {
      const told = `Authentication failed: invalid credentials with SASL mechanism ${attempt.name}`;
      return this.#refuse(`${attempt.name}: ${outcome.message}`, failure(ErrorCode.SASL_AUTHENTICATION_FAILED, told));
    }
    const response = { errorMessage: null, authBytes: outcome.message, sessionLifetimeMs: BigInt(outcome.lifeMs) };
    return { frame: encodeReply(SaslAuthenticate, response, apiVersion, correlationId) };
  }

  async #bareStep(attempt: Attempt, frame: Buffer): Promise<LoginReply> {
    const outcome = await this.#step(attempt, frame);
    if (outcome instanceof LoginRefused) return this.#refuse(`${attempt.name}: ${outcome.message}`);
    return { frame: outcome.message };
  }

  async #step(attempt: Attempt, message: Buffer): Promise<{ message: Buffer; lifeMs: number } | LoginRefused> {
    try {
      attempt.steps ??= attempt.mechanism.serve(message);
      const { done, value } = await attempt.steps.next(message);
      if (!done) return { message: value, lifeMs: 0 };
      return { message: value.last ?? NOTHING, lifeMs: this.#beginSession(attempt, value) };
    } catch (error) {
      if (error instanceof LoginRefused) return error;
      throw error;
    }
  }

  /** Gives the session's life, or 0 for no limit. */
  #beginSession({ name, mechanism }: Attempt, { principal, expiresAtMs = Number.POSITIVE_INFINITY }: Identity): number {
    const { clock } = this.#rules;
    const before = this.#session?.principal;
    const isSame = !before || formatPrincipal(before) === formatPrincipal(principal);
    if (!isSame || (before && before.tokenAuthenticated !== principal.tokenAuthenticated)) {
      throw new LoginRefused(`${before.name} logged in again as someone else`);
    }
    const limitMs = Math.min(mechanism.maxSessionMs || Number.POSITIVE_INFINITY, expiresAtMs - clock.wallMs());
    const lifeMs = Math.max(Math.floor(limitMs), 1);
    this.#session = { principal, mechanism: name, endsAtMs: clock.nowMs() + lifeMs };
    this.#attempt = undefined;
    return lifeMs < Number.MAX_SAFE_INTEGER ? lifeMs : 0;
  }

  async #refuse(refusal: string, frame: Frame = []): Promise<LoginReply> {
    await delay(this.#rules.clock, this.#rules.refusalDelayMs);
    return { frame, refusal };
  }
}

function isServed(api: Api, { apiVersion }: RequestHeader): boolean {
  return includesVersion(api.versions, apiVersion);
}
