// Serves the page, and the calls that it makes.
import { TLSSocket } from "node:tls";
import { parseAddress } from "../base/address.ts";
import type { Clock } from "../base/clock.ts";
import { type FailureKind, OperatorError } from "../base/errors.ts";
import type { Logger } from "../base/logger.ts";
import { ControlClient } from "../control/client.ts";
import type { ControlService } from "../control/service.ts";
import { isNotController } from "../controller/leadership.ts";
import { ANONYMOUS, formatPrincipal } from "../network/identity.ts";
import { KafkaError } from "../protocol/error-codes.ts";
import {
  ALLOW_UNAUTHENTICATED_KEY,
  AUTHENTICATION_KEY,
  isLoopback,
  type LoginMethod,
} from "../security/callers/config.ts";
import { Forbidden, type Gate, type Identity, NotLoggedIn } from "../security/callers/gate.ts";
import { assetAt } from "./assets.ts";
import { type HttpHandler, type HttpReply, type HttpRequest, textReply } from "./http.ts";
import { offeredMethod, readRequest, type UnaryMethod, withDefaults } from "./rpc.ts";
import { foreignOrigin } from "./same-site.ts";
import type { NodeView, Problem } from "./views.ts";

const API_PREFIX = "/api";
const RELAY_TIMEOUT_MS = 600_000;
const STATUSES: Readonly<Record<FailureKind, number>> = { usage: 400, refused: 409, failed: 503, timeout: 504 };

export interface ConsoleOptions {
  readonly gate: Gate;
  readonly services: () => Promise<readonly ControlService[]>;
  readonly loginMethods: readonly LoginMethod[];
  readonly hasAuthorizer: boolean;
  /** Whether callers from other machines are served. */
  readonly isOpenToNetwork: boolean;
  /** In lower case. */
  readonly hostNames: ReadonlySet<string>;
  /** The active controller, if it is another node and this one knows of it. */
  leader(): { readonly id: number; readonly controlAddress: string } | undefined;
  view(): Promise<Omit<NodeView, "principal">>;
  readonly clock: Clock;
  readonly logger: Logger;
}

export function consoleHandler(options: ConsoleOptions): HttpHandler {
  return (request) => serve(request, options).catch((error: unknown) => explain(error, request, options));
}

async function serve(request: HttpRequest, options: ConsoleOptions): Promise<HttpReply> {
  const { message, path, gone } = request;
  const { gate, logger } = options;
  admit(request, options);
  if (!path.startsWith(`${API_PREFIX}/`)) {
    // The browser asks for the password here, once. A standby cannot check it, and its page says where to go.
    if (path === "/")
      await identify(request, options).catch((error: unknown) => isNotController(error) || Promise.reject(error));
    return (await assetAt(path)) ?? textReply(404, "There is no such page.");
  }
  const caller = await identify(request, options);
  if (path === `${API_PREFIX}/node`) {
    await gate.require(caller, "Describe");
    const principal = caller.principal === ANONYMOUS ? "" : formatPrincipal(caller.principal);
    return jsonReply(200, { ...(await options.view()), principal });
  }
  const method = offeredMethod(await options.services(), path.slice(API_PREFIX.length));
  if (!method) return textReply(404, "The console has no such method.");
  if (message.method !== "POST") return { ...textReply(405, "Use POST."), headers: { allow: "POST" } };
  const body = await readRequest(message, method);
  const leader = isOpenToAll(options) ? options.leader() : undefined;
  const response = await (leader
    ? relay(method, body, leader.controlAddress, options)
    : method.invoke(body, { caller, gone, gate, logger }));
  return jsonReply(200, withDefaults(response, method));
}

function admit({ message }: HttpRequest, { isOpenToNetwork, hostNames }: ConsoleOptions): void {
  if (!isOpenToNetwork && !isLoopback(hostOf(message))) {
    throw new Forbidden(
      "The console has no login, so it serves only this machine.",
      `Set ${AUTHENTICATION_KEY}, or if the network is trusted, ${ALLOW_UNAUTHENTICATED_KEY}=true.`,
    );
  }
  const reason = foreignOrigin(message, hostNames);
  if (reason) throw new Forbidden(reason, "Nothing was changed.");
}

/** Only then may a standby act for its callers, since it has nobody's word to pass on. */
function isOpenToAll({ loginMethods, hasAuthorizer }: ConsoleOptions): boolean {
  return loginMethods.length === 0 && !hasAuthorizer;
}

async function identify({ message, onLogin }: HttpRequest, options: ConsoleOptions): Promise<Identity> {
  const { socket, headers } = message;
  const host = hostOf(message);
  if (isOpenToAll(options)) return { principal: ANONYMOUS, host };
  const shown = socket instanceof TLSSocket && socket.authorized ? socket.getPeerCertificate() : undefined;
  // A resumed TLS 1.3 session counts as authorized even if it never had a certificate.
  const certificate = shown?.raw ? shown : undefined;
  const caller = await options.gate.identify({ host, certificate, authorization: headers.authorization });
  onLogin();
  return caller;
}

function hostOf({ socket }: HttpRequest["message"]): string {
  return socket.remoteAddress?.replace(/^::ffff:/, "") ?? "";
}

function relay(
  { definition }: UnaryMethod,
  request: object,
  controlAddress: string,
  { clock }: ConsoleOptions,
): Promise<object> {
  const giveUp = (): never => {
    throw new KafkaError("NOT_CONTROLLER", "The active controller cannot be reached.");
  };
  const client = new ControlClient({ addresses: [parseAddress(controlAddress) ?? giveUp()], clock, onRetry: giveUp });
  return client.call(definition, request, clock.nowMs() + RELAY_TIMEOUT_MS);
}

function explain(error: unknown, { path }: HttpRequest, options: ConsoleOptions): HttpReply {
  const reply = (status: number, { message, fix }: Problem): HttpReply =>
    path.startsWith(`${API_PREFIX}/`) ? jsonReply(status, { message, fix }) : textReply(status, `${message} ${fix}`);
  if (error instanceof NotLoggedIn && options.loginMethods.includes("scram")) {
    return { ...reply(401, error), headers: { "www-authenticate": 'Basic realm="Pontoon", charset="UTF-8"' } };
  }
  if (error instanceof NotLoggedIn || error instanceof Forbidden) return reply(403, error);
  if (error instanceof OperatorError) return reply(STATUSES[error.kind], error);
  if (!(error instanceof KafkaError)) throw error;
  if (!isNotController(error)) return reply(503, { message: error.message, fix: "See the active controller's log." });
  const leader = options.leader();
  const where = leader && `controller ${leader.id}, on ${parseAddress(leader.controlAddress)?.host}`;
  return reply(
    503,
    where
      ? { message: "This controller is a standby.", fix: `Open the console of ${where}.` }
      : {
          message: "No controller is active.",
          fix: "An election takes a moment, and needs a majority of the controllers.",
        },
  );
}

function jsonReply(status: number, value: object): HttpReply {
  return { status, contentType: "application/json", body: JSON.stringify(value) };
}
