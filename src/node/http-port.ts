// A node's HTTP port: health and metrics for whatever roles the process has, and a controller's console.
import { type Address, formatAddress } from "../base/address.ts";
import { systemClock } from "../base/clock.ts";
import { OperatorError } from "../base/errors.ts";
import type { Logger } from "../base/logger.ts";
import { type Metric, metricsOf } from "../base/metrics.ts";
import type { Settings } from "../base/settings.ts";
import { type HttpHandler, type HttpReply, type HttpRequest, listenHttp, textReply } from "../console/http.ts";
import { Journal } from "../console/journal.ts";
import { LagHistory } from "../console/lag-history.ts";
import { answerProbe, type Watched } from "../console/probes.ts";
import type { KafkaServer, Server } from "../network/server.ts";
import { callerPortOf } from "../security/callers/config.ts";
import type { CallerTls } from "../security/callers/tls.ts";
import type { RunningBroker } from "./broker-node.ts";
import type { NodeConfig } from "./config.ts";
import { BROKER_METRICS, CONTROLLER_METRICS, NODE_METRICS } from "./metrics.ts";
import { logMilestones } from "./milestones.ts";
import type { RunningNode } from "./node.ts";
import { brokerUnreadiness, controllerUnreadiness } from "./readiness.ts";

const HTTP_KEY = "pontoon.http.listener";
/** Counted from the quorum's port. */
const HTTP_PORT_OFFSET = 2;

export class HttpPort implements Watched {
  /** The node must log through this for the console to show it. */
  readonly logger: Logger;
  /** Empty unless it listens. */
  url = "";
  readonly #roles: readonly string[];
  readonly #journal = new Journal(systemClock);
  #server: Server | undefined;
  #boundHost = "";
  #controller: { readonly node: RunningNode; readonly lag: LagHistory } | undefined;
  #broker: RunningBroker | undefined;
  #console: Promise<HttpHandler> | undefined;

  constructor(roles: readonly string[], logger: Logger) {
    this.#roles = roles;
    this.logger = roles.includes("controller") ? this.#journal.tap(logger) : logger;
  }

  async listen(address: Address, tls?: () => CallerTls): Promise<void> {
    const options = { address, configKey: HTTP_KEY, tls, clock: systemClock, logger: this.logger };
    this.#server = await listenHttp(options, (request) => this.#answer(request));
    this.#boundHost = address.host;
    this.url = `${tls ? "https" : "http"}://${formatAddress({ host: address.host || "0.0.0.0", port: this.#server.port })}`;
  }

  /** A broker has no port unless its file names one, since any default could be another program's. */
  async listenAsBroker(settings: Settings): Promise<void> {
    if (settings.optional(HTTP_KEY) !== undefined) await this.listen(settings.address(HTTP_KEY));
  }

  /** A port that the file names must bind. The default one gives way to whatever else wants it. */
  async listenAsController(
    { settings, listener, voters }: NodeConfig,
    tls: (() => CallerTls) | undefined,
  ): Promise<void> {
    if (settings.optional(HTTP_KEY) !== undefined) return this.listen(settings.address(HTTP_KEY), tls);
    const { address } = callerPortOf(settings, HTTP_KEY, {
      host: listener.host,
      port: listener.port + HTTP_PORT_OFFSET,
    });
    const giveWay = (problem: string): void =>
      this.logger.warn({ problem }, `there is no console and there are no metrics until ${HTTP_KEY} names a free port`);
    const rival = voters.find(({ port }) => port === address.port || port + 1 === address.port);
    if (rival) return giveWay(`Port ${address.port} may be controller ${rival.id}'s.`);
    await this.listen(address, tls).catch((error: unknown) => {
      if (!(error instanceof OperatorError)) throw error;
      giveWay(error.message);
    });
  }

  watchController(node: RunningNode): void {
    const lag = new LagHistory(node.controller.ledger, systemClock);
    node.controller.events.on("released", () => lag.noteRelease({ wasHeld: node.controller.holdsRelease }));
    logMilestones(node, this.logger);
    this.#controller = { node, lag };
  }

  watchBroker(broker: RunningBroker): void {
    this.#broker = broker;
  }

  get servers(): KafkaServer[] {
    return [...(this.#controller?.node.servers ?? []), ...(this.#broker?.servers ?? [])];
  }

  unreadiness(): string {
    return (
      (this.#roles.includes("controller") ? controllerUnreadiness(this.#controller?.node) : "") ||
      (this.#roles.includes("broker") ? brokerUnreadiness(this.#broker) : "")
    );
  }

  metrics(): Metric[] {
    const node = this.#controller?.node;
    return [
      ...metricsOf(NODE_METRICS, this),
      ...(node ? [...metricsOf(CONTROLLER_METRICS, node), ...node.pluginMetrics] : []),
      ...(this.#broker ? metricsOf(BROKER_METRICS, this.#broker) : []),
    ];
  }

  async close(): Promise<void> {
    const server = this.#server;
    this.#server = undefined;
    this.#controller?.lag.close();
    await server?.close();
  }

  async #answer(request: HttpRequest): Promise<HttpReply> {
    const reply = await answerProbe(request.path, this);
    if (reply) return reply;
    if (!this.#roles.includes("controller")) return textReply(404, "A broker serves /metrics, /healthz and /readyz.");
    if (!this.#controller) return textReply(503, this.unreadiness());
    const parts = { ...this.#controller, boundHost: this.#boundHost, journal: this.#journal, logger: this.logger };
    this.#console ??= import("./console.ts").then(({ openConsole }) => openConsole(parts));
    return (await this.#console)(request);
  }
}
