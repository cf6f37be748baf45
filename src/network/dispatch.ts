import { giveBack, type Loan } from "../base/buffer-pool.ts";
import { ErrorCode } from "../protocol/error-codes.ts";
import { type RequestHeader, readRequestHeader, writeResponseHeader } from "../protocol/headers.ts";
import {
  type Api,
  includesVersion,
  type ResponseDraft,
  type ResponseOf,
  type VersionRange,
} from "../protocol/message.ts";
import { ApiVersions } from "../protocol/messages/api-versions.ts";
import { SaslAuthenticate, SaslHandshake } from "../protocol/messages/sasl.ts";
import { Reader } from "../protocol/reader.ts";
import { type Decoded, type Draft, MAX_STRING_BYTES, type Shape } from "../protocol/schema.ts";
import { Writer } from "../protocol/writer.ts";
import { maxEntriesOf } from "./entry-limits.ts";
import { type Principal, type SecurityProtocol, usesSasl } from "./identity.ts";
import { Later, PieceWriter, type Reply } from "./reply.ts";

/** The other end of one accepted connection. */
export interface Peer {
  readonly host: string;
  /** Aborts when the connection ends, so that a long poll can stop waiting. */
  readonly gone: AbortSignal;
  /** Settled before the first request is dispatched. */
  readonly principal: Principal;
  readonly listenerName: string;
  readonly securityProtocol: SecurityProtocol;
  /** Replies still go out, but no further request starts for this long. Of holds that overlap, the last to end counts. */
  holdBack(ms: number): void;
  /** Absent for a peer that has no socket. */
  readonly memory?: PeerMemory;
  /** Memory for the reply to the request being served, which must not be a `Later`. It is reused once that is sent. */
  readonly replyLoan?: Loan;
  /** Runs the action once the socket has taken that reply. */
  afterReply?(action: () => void): void;
}

/** What a request tells of the memory that it takes, and asks of what is left. */
export interface PeerMemory {
  noteEntries(count: number): void;
  /** How many bytes of records a reply may gain now. */
  replyRoomBytes(): number;
  /** What has been gathered for a reply that waits for more. If memory runs short, `sendNow` must end the wait. */
  holdGathered(bytes: number, sendNow: () => void): void;
}

export interface Call {
  readonly header: RequestHeader;
  readonly peer: Peer;
  /** From the authorizer, for a handler that comes to topics which the request does not name, as a fetch session does. */
  readonly mayRead?: (topicName: string) => boolean;
}

/** How one API is served. Dispatch and the ApiVersions reply are both built from these. */
export interface Route {
  readonly key: number;
  readonly versions: VersionRange;
  /** Once `serve` has resolved, nothing uses the request's bytes, so their memory may be used again. */
  readonly forgetsRequest?: boolean;
  /** `body` stands just after the header's client id. */
  serve(body: Reader, call: Call): Promise<Reply>;
}

/** Thrown by a handler to end the connection without a reply, which makes a Kafka client look elsewhere. */
export class HangUp extends Error {
  override readonly name = "HangUp";
}

/** The handler inside each `serve` that `route` or `bulkRoute` made, so that `intercept` need not encode for it. */
export const HANDLERS = new WeakMap<Route["serve"], unknown>();

export function route<Request extends Shape, Response extends Shape>(
  api: Api<Request, Response>,
  handle: (request: Decoded<Request>, call: Call) => NoInfer<Draft<Response> | Promise<Draft<Response>>>,
  versions: VersionRange = api.versions,
): Route {
  const made: Route = {
    key: api.key,
    versions,
    async serve(body, call) {
      const { apiVersion, correlationId } = call.header;
      const response = await handle(readRequest(api, body, apiVersion), call);
      return encodeReply(api, response, apiVersion, correlationId);
    },
  };
  HANDLERS.set(made.serve, handle);
  return made;
}

/** As `route`, for the APIs that carry records. The handler may give no reply or a later one, and bytes are not copied. */
export function bulkRoute<Request extends Shape, Response extends Shape>(
  api: Api<Request, Response>,
  handle: (
    request: Decoded<Request>,
    call: Call,
  ) => Promise<NoInfer<Draft<Response> | Later<Draft<Response>>> | undefined>,
): Route {
  const made: Route = {
    key: api.key,
    versions: api.versions,
    async serve(body, call) {
      const { apiVersion, correlationId } = call.header;
      const encode = (response: Draft<Response>): Buffer[] => {
        const writer = new PieceWriter();
        writeResponseHeader(writer, api, apiVersion, correlationId);
        api.response.write(writer, response, apiVersion);
        return writer.pieces();
      };
      const response = await handle(readRequest(api, body, apiVersion), call);
      if (response === undefined) return [];
      return response instanceof Later ? new Later(response.answer.then(encode)) : encode(response);
    },
  };
  HANDLERS.set(made.serve, handle);
  return made;
}

/** Puts routes behind a node's authorizer and quotas. */
export type Protect = (routes: readonly Route[]) => Route[];

/** Takes a request's frame and gives the reply's. A rejection ends the connection. */
export type Dispatch = (frame: Buffer, peer: Peer) => Promise<Reply>;

export type Features = Pick<
  ResponseDraft<typeof ApiVersions>,
  "supportedFeatures" | "finalizedFeatures" | "finalizedFeaturesEpoch"
>;

export type ApiKeys = ResponseOf<typeof ApiVersions>["apiKeys"];

/** Serves the routes, and an ApiVersions that lists exactly those, unless `describe` offers less. */
export function dispatcher(
  routes: readonly Route[],
  describe?: (served: ApiKeys) => Features & { readonly apiKeys?: ApiKeys },
): Dispatch {
  const apiVersions = route(ApiVersions, (_request, { peer }) => ({
    apiKeys: offeredTo(peer),
    ...describe?.(offeredTo(peer)),
  }));
  const all: Route[] = [...routes, apiVersions];
  const byKey = new Map(all.map((served) => [served.key, served]));
  const apiKeys = advertise(all);
  // The connection itself answers these two.
  const saslApiKeys = advertise([...all, SaslHandshake, SaslAuthenticate]);
  const offeredTo = (peer: Peer): typeof apiKeys => (usesSasl(peer.securityProtocol) ? saslApiKeys : apiKeys);

  return async (frame, peer) => {
    const reader = new Reader(frame);
    const header = readRequestHeader(reader);
    const served = byKey.get(header.apiKey);
    if (served && includesVersion(served.versions, header.apiVersion)) {
      const serving = served.serve(reader, { header, peer });
      peer.memory?.noteEntries(reader.entryCount);
      const reply = await serving;
      if (served.forgetsRequest) giveBack(frame);
      return reply;
    }
    if (header.apiKey !== ApiVersions.key) {
      throw new HangUp(`API ${header.apiKey} version ${header.apiVersion} is not served here`);
    }
    // A newer client learns from this version 0 reply which version to try next.
    const ours = apiKeys.filter(({ apiKey }) => apiKey === ApiVersions.key);
    const refusal = { errorCode: ErrorCode.UNSUPPORTED_VERSION, apiKeys: ours };
    return encodeReply(ApiVersions, refusal, 0, header.correlationId);
  };
}

function advertise(apis: readonly Pick<Route, "key" | "versions">[]): ApiKeys {
  return apis
    .map(({ key, versions }) => ({ apiKey: key, minVersion: versions.min, maxVersion: versions.max }))
    .sort((a, b) => a.apiKey - b.apiKey);
}

export function readRequest<Request extends Shape>(api: Api<Request>, body: Reader, version: number): Decoded<Request> {
  body.maxTextBytes = MAX_STRING_BYTES;
  body.maxEntries = Math.min(body.maxEntries, maxEntriesOf(api.key));
  if (api.request.isFlexible(version)) body.skipTaggedFields();
  return api.request.read(body, version);
}

export function encodeReply<Response extends Shape>(
  api: Api<Shape, Response>,
  response: Draft<Response>,
  version: number,
  correlationId: number,
): Buffer {
  const writer = new Writer();
  writeResponseHeader(writer, api, version, correlationId);
  api.response.write(writer, response, version);
  return writer.finish();
}
