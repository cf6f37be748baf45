// A guard says who may call one API. It stands in front of the handler, which sees only what the caller may ask.
import type { Image } from "../../metadata/image.ts";
import type { Call, Route } from "../../network/dispatch.ts";
import { type Answer, amended, intercept } from "../../network/intercept.ts";
import { ErrorCode } from "../../protocol/error-codes.ts";
import type { Api } from "../../protocol/message.ts";
import { AclResourceType } from "../../protocol/messages/acls.ts";
import type { Decoded, Draft, Shape } from "../../protocol/schema.ts";
import type { Caller } from "../acls/authorizer.ts";

/** What a guard may know of the node that it runs on. */
export interface Site {
  callerOf(call: Call): Caller;
  image(): Image;
  /** Whether asking for a missing topic's metadata creates it. */
  createsTopics(): boolean;
}

export interface Guard {
  readonly api: Api;
  protect(route: Route, site: Site): Route;
}

export interface Judging<Request extends Shape, Response extends Shape> {
  readonly caller: Caller;
  readonly version: number;
  readonly site: Site;
  /** Hands a request to the handler, and amends what that answers. */
  pass(
    request: Decoded<Request>,
    amend?: (response: Draft<Response>) => Draft<Response>,
    mayRead?: Call["mayRead"],
  ): Promise<Answer<Response>>;
}

export type Rule<Request extends Shape, Response extends Shape> = (
  request: Decoded<Request>,
  judging: Judging<Request, Response>,
) => Draft<Response> | Promise<Answer<Response>>;

export function guard<Request extends Shape, Response extends Shape>(
  api: Api<Request, Response>,
  rule: NoInfer<Rule<Request, Response>>,
): Guard {
  return {
    api,
    protect: (route, site) =>
      intercept(
        route,
        api,
        (next) => (request, call) =>
          rule(request, {
            caller: site.callerOf(call),
            version: call.header.apiVersion,
            site,
            async pass(passed, amend, mayRead) {
              const answer = await next(passed, mayRead ? { ...call, mayRead } : call);
              return amend ? amended(answer, amend) : answer;
            },
          }),
      ),
  };
}

export interface Denial {
  readonly errorCode: number;
  readonly errorMessage: string;
}

function denial(errorCode: number, what: string): Denial {
  return { errorCode, errorMessage: `The ACLs do not allow this on the ${what}.` };
}

export const TOPIC_DENIAL = denial(ErrorCode.TOPIC_AUTHORIZATION_FAILED, "topic");
const CLUSTER_DENIAL = denial(ErrorCode.CLUSTER_AUTHORIZATION_FAILED, "cluster");
const GROUP_DENIAL = denial(ErrorCode.GROUP_AUTHORIZATION_FAILED, "group");
const TRANSACTION_DENIAL = denial(ErrorCode.TRANSACTIONAL_ID_AUTHORIZATION_FAILED, "transactional id");

// Each of these is undefined when the operation is allowed, so that `??` chains them.

export function onTopic(caller: Caller, operation: number, name: string): Denial | undefined {
  return caller.may(operation, AclResourceType.TOPIC, name) ? undefined : TOPIC_DENIAL;
}

export function onGroup(caller: Caller, operation: number, id: string): Denial | undefined {
  return caller.may(operation, AclResourceType.GROUP, id) ? undefined : GROUP_DENIAL;
}

export function onTransaction(caller: Caller, operation: number, id: string | null): Denial | undefined {
  return id !== null && caller.may(operation, AclResourceType.TRANSACTIONAL_ID, id) ? undefined : TRANSACTION_DENIAL;
}

export function onCluster(caller: Caller, operation: number): Denial | undefined {
  return caller.mayOnCluster(operation) ? undefined : CLUSTER_DENIAL;
}

/** Of the operations whose bits a handler has set in an authorized-operations field, those that the caller has. */
export function operationsAmong(bits: number | undefined, has: (operation: number) => boolean): number | undefined {
  if (bits === undefined || bits < 0) return bits;
  let allowed = 0;
  for (let operation = 0; bits >> operation > 0; operation++) {
    if ((bits >> operation) & 1 && has(operation)) allowed |= 1 << operation;
  }
  return allowed;
}
