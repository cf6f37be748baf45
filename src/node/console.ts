// Builds a controller's console. It is loaded when its first visitor comes.
import { hostname } from "node:os";
import { systemClock } from "../base/clock.ts";
import type { Logger } from "../base/logger.ts";
import { splitList } from "../base/settings.ts";
import { consoleHandler } from "../console/console.ts";
import type { HttpHandler } from "../console/http.ts";
import type { Journal } from "../console/journal.ts";
import type { LagHistory } from "../console/lag-history.ts";
import { HOSTS_KEY } from "../console/same-site.ts";
import { clusterHealthOf } from "../metadata/health.ts";
import { ALLOW_UNAUTHENTICATED_KEY, loginMethodsOf } from "../security/callers/config.ts";
import type { RunningNode } from "./node.ts";

export interface ConsoleParts {
  readonly node: RunningNode;
  readonly boundHost: string;
  readonly journal: Journal;
  readonly lag: LagHistory;
  readonly logger: Logger;
}

export function openConsole({ node, boundHost, journal, lag, logger }: ConsoleParts): HttpHandler {
  const { config, control, controller, quorum, clusterId } = node;
  const { nodeId, settings, voters } = config;
  const loginMethods = loginMethodsOf(settings);
  const ownNames = [hostname(), boundHost, voters.find(({ id }) => id === nodeId)?.host ?? ""];
  const hostNames = [...ownNames, ...splitList(settings.optional(HOSTS_KEY) ?? "")];
  return consoleHandler({
    gate: control.gate,
    services: control.services,
    loginMethods,
    hasAuthorizer: config.controller.access.authorizer !== undefined,
    isOpenToNetwork: loginMethods.length > 0 || settings.boolean(ALLOW_UNAUTHENTICATED_KEY, false),
    hostNames: new Set(hostNames.filter(Boolean).map((name) => name.toLowerCase())),
    leader() {
      const id = quorum.status().leaderId;
      const card = id === undefined || id === nodeId ? undefined : quorum.cardOf(id);
      return id === undefined || !card ? undefined : { id, controlAddress: card.controlAddress };
    },
    async view() {
      const image = controller.ledger.released;
      return {
        nodeId,
        clusterId,
        leaderId: quorum.status().leaderId ?? -1,
        phase: node.phase(),
        partitionCount: image.partitionCount,
        ...(await clusterHealthOf(image, systemClock)),
        wallMs: systemClock.wallMs(),
        lag: lag.samples,
        journal: journal.entries,
      };
    },
    clock: systemClock,
    logger,
  });
}
