import { type Call, type Route, route } from "../../network/dispatch.ts";
import { KafkaError } from "../../protocol/error-codes.ts";
import type { Api } from "../../protocol/message.ts";
import type { Decoded, Draft, Shape } from "../../protocol/schema.ts";
import { type Outcome, outcomeOf } from "../decision.ts";
import { isNotController, type Leadership } from "../leadership.ts";

interface Handler<Request extends Shape, Response extends Shape> {
  /** A KafkaError that it throws refuses the whole request. */
  handle(request: Decoded<Request>, leadership: Leadership, call: Call): Promise<Draft<Response>>;
  refuse(request: Decoded<Request>, outcome: Outcome): Draft<Response>;
  /** True when the reply tells of nothing unreleased, and so need not wait. */
  isSettled?(request: Decoded<Request>, leadership: Leadership): boolean;
}

export interface Serving {
  /** Throws NOT_CONTROLLER on a standby. */
  active(): Leadership;
  /** Inside an Envelope, NOT_CONTROLLER belongs in the outer reply, so it is thrown instead of answered. */
  readonly enveloped?: boolean;
  /** A last wait before a reply goes out. */
  beforeReply?(): Promise<void>;
}

/** An API of the active controller, which can be served on any listener. */
export type ControllerApi = (serving: Serving) => Route;

export function controllerApi<Request extends Shape, Response extends Shape>(
  api: Api<Request, Response>,
  handler: Handler<NoInfer<Request>, NoInfer<Response>>,
): ControllerApi {
  // Every reply, a refusal too, rests on the working image, so it waits until that image is released.
  const serve = async (request: Decoded<Request>, call: Call, serving: Serving): Promise<Draft<Response>> => {
    const leadership = serving.active();
    const response = await handler.handle(request, leadership, call).catch((error: unknown) => {
      if (!(error instanceof KafkaError) || isNotController(error)) throw error;
      return handler.refuse(request, outcomeOf(error));
    });
    if (!handler.isSettled?.(request, leadership)) await leadership.whenReleased();
    await serving.beforeReply?.();
    return response;
  };
  return (serving) =>
    route(api, (request, call) =>
      serve(request, call, serving).catch((error: unknown) => {
        if (!(error instanceof KafkaError) || serving.enveloped) throw error;
        return handler.refuse(request, outcomeOf(error));
      }),
    );
}
