// Puts a step around a route, where it sees the request and the response as values.
import { readResponseHeader, writeRequestHeader } from "../protocol/headers.ts";
import type { Api } from "../protocol/message.ts";
import { Reader } from "../protocol/reader.ts";
import type { Decoded, Draft, Shape } from "../protocol/schema.ts";
import { Writer } from "../protocol/writer.ts";
import { bulkRoute, type Call, HANDLERS, type Route } from "./dispatch.ts";
import { Later, wholeFrame } from "./reply.ts";

/** Undefined is no reply. */
export type Answer<Response extends Shape> = Draft<Response> | Later<Draft<Response>> | undefined;

export type Handler<Request extends Shape, Response extends Shape> = (
  request: Decoded<Request>,
  call: Call,
) => Answer<Response> | Promise<Answer<Response>>;

/** `step` is given the route's own handler, and returns the one to serve in its place. */
export function intercept<Request extends Shape, Response extends Shape>(
  route: Route,
  api: Api<Request, Response>,
  step: (next: Handler<Request, Response>) => Handler<Request, Response>,
): Route {
  const own = HANDLERS.get(route.serve) as Handler<Request, Response> | undefined;
  const handle = step(own ?? throughFrames(route, api));
  return { ...route, serve: bulkRoute(api, async (request, call) => handle(request, call)).serve };
}

export function amended<Response>(
  answer: Response | Later<Response> | undefined,
  amend: (response: Response) => Response,
): Response | Later<Response> | undefined {
  if (answer === undefined) return undefined;
  return answer instanceof Later ? new Later(answer.answer.then(amend)) : amend(answer);
}

/** For a route that passes whole frames on, and so has no handler of values. */
export function throughFrames<Request extends Shape, Response extends Shape>(
  route: Route,
  api: Api<Request, Response>,
): (request: Decoded<Request> | Draft<Request>, call: Call) => Promise<Draft<Response> | undefined> {
  return async (request, call) => {
    const { header } = call;
    const writer = new Writer();
    writeRequestHeader(writer, api, { ...header, clientId: header.clientId ?? "" });
    const emptyTagsBytes = api.request.isFlexible(header.apiVersion) ? 1 : 0;
    const bodyStart = writer.length - emptyTagsBytes;
    api.request.write(writer, request as Draft<Request>, header.apiVersion);
    const frame = await wholeFrame(await route.serve(new Reader(writer.finish(), bodyStart), call));
    if (frame.length === 0) return undefined;
    const reader = new Reader(frame);
    readResponseHeader(reader, api, header.apiVersion);
    return api.response.read(reader, header.apiVersion) as Draft<Response>;
  };
}
