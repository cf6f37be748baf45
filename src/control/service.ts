// How a service is declared: plain async functions in, and out come methods that authorize and log their callers.
import type { MethodDefinition } from "@grpc/proto-loader";
import { messageOf } from "../base/errors.ts";
import type { Logger } from "../base/logger.ts";
import { isNotController } from "../controller/leadership.ts";
import { formatPrincipal } from "../network/identity.ts";
import type { ClusterOperation, Gate, Identity } from "../security/callers/gate.ts";
import { Interrupted } from "./errors.ts";

export interface ControlService {
  /** In full, such as `pontoon.v1.MigrationService`. */
  readonly name: string;
  readonly methods: readonly ControlMethod[];
}

export interface ControlCall {
  readonly caller: Identity;
  /** Aborts when the caller or the server stops. */
  readonly gone: AbortSignal;
  readonly gate: Gate;
  readonly logger: Logger;
}

/** `invoke` takes a request as the definition's `requestDeserialize` gives it, and knows nothing of the transport. */
export type ControlMethod = { readonly definition: MethodDefinition<object, object> } & (
  | { readonly kind: "unary"; invoke(request: object, call: ControlCall): Promise<object> }
  | { readonly kind: "stream"; invoke(request: object, call: ControlCall): AsyncIterable<object> }
);

/** Every method states one, so that none can be left open by oversight. */
export interface Policy<Request> {
  /** On the cluster. With `per item`, the handler judges the caller, or passes it to a Kafka handler that does. */
  readonly needs: ClusterOperation | "per item";
  /** What the log says of a request that changes something. Never a secret. */
  readonly change?: (request: Request) => object;
}

export const READS_CLUSTER: Policy<unknown> = { needs: "Describe" };
export const READS_ITEMS: Policy<unknown> = { needs: "per item" };

type Definition<Request, Response> = MethodDefinition<never, Response, Request, unknown>;

export function unary<Request extends object, Response extends object>(
  definition: Definition<Request, Response>,
  { needs, change }: Policy<NoInfer<Request>>,
  handle: (request: Request, call: ControlCall) => Promise<NoInfer<Response>>,
): ControlMethod {
  const serve = async (request: Request, call: ControlCall): Promise<Response> => {
    if (needs !== "per item") await call.gate.require(call.caller, needs);
    return handle(request, call);
  };
  const invoke = (request: Request, call: ControlCall): Promise<Response> => {
    const isDryRun = "validateOnly" in request && request.validateOnly === true;
    if (!change || isDryRun) return serve(request, call);
    return logged(definition.path, change(request), call, () => serve(request, call));
  };
  return { kind: "unary", definition: erased(definition), invoke };
}

/** The next message is asked for only when the last has left. A caller that loses its right loses the stream. */
export function serverStream<Request extends object, Response extends object>(
  definition: Definition<Request, Response>,
  { needs }: { readonly needs: Policy<Request>["needs"] },
  produce: (request: Request, call: ControlCall) => AsyncIterable<NoInfer<Response>>,
): ControlMethod {
  async function* invoke(request: Request, call: ControlCall): AsyncGenerator<Response> {
    const authorize = async (): Promise<void> =>
      needs === "per item" ? undefined : call.gate.require(call.caller, needs);
    await authorize();
    for await (const message of produce(request, call)) {
      await authorize();
      yield message;
    }
  }
  return { kind: "stream", definition: erased(definition), invoke };
}

function erased<Request, Response>(definition: Definition<Request, Response>): MethodDefinition<object, object> {
  return definition as unknown as MethodDefinition<object, object>;
}

/** The first line is written before the change, so that no crash can leave a change without its author. */
async function logged<Response extends object>(
  path: string,
  change: object,
  { caller, logger }: ControlCall,
  serve: () => Promise<Response>,
): Promise<Response> {
  const who = { method: path.split("/").at(-1), principal: formatPrincipal(caller.principal), host: caller.host };
  logger.info({ ...who, change }, "a change was asked for");
  try {
    const response = await serve();
    const { results = [] } = response as { results?: readonly { ok: boolean; item: string; error: string }[] };
    const failed = results.filter(({ ok }) => !ok).map(({ item, error }) => ({ item, error }));
    if (failed.length > 0) logger.warn({ ...who, failed }, "items of a change failed");
    return response;
  } catch (error) {
    logger.warn({ ...who, problem: messageOf(error) }, "a change was refused or cut short");
    throw isNotController(error) ? new Interrupted() : error;
  }
}

/** Counts the streams of one method that are open, and turns away those past the limit. */
export function streamLimit(
  max: number,
  refusal: () => Error,
): <Message>(stream: AsyncIterable<Message>) => AsyncGenerator<Message> {
  let open = 0;
  return async function* (stream) {
    if (open >= max) throw refusal();
    open++;
    try {
      yield* stream;
    } finally {
      open--;
    }
  };
}
