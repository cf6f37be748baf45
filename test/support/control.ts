import assert from "node:assert/strict";
import { systemClock } from "../../src/base/clock.ts";
import { silentLogger } from "../../src/base/logger.ts";
import type { Result } from "../../src/control/messages.ts";
import { type ControlServerOptions, startControlServer } from "../../src/control/server.ts";
import type { ControlService } from "../../src/control/service.ts";
import { ANONYMOUS } from "../../src/network/identity.ts";
import type { PontoonCluster } from "./pontoon-cluster.ts";

/** A real server on loopback that lets everyone do everything. */
export function serveOpenly(services: ControlService[], options: Partial<ControlServerOptions> = {}) {
  return startControlServer({
    address: { host: "127.0.0.1", port: 0 },
    configKey: "pontoon.control.listener",
    services: async () => services,
    gate: { identify: async ({ host }) => ({ principal: ANONYMOUS, host }), require: async () => {} },
    tls: undefined,
    activeControlAddress: () => undefined,
    clock: systemClock,
    logger: silentLogger,
    ...options,
  });
}

export function controlOf({ controllers }: PontoonCluster) {
  return controllers.map(({ host, port }) => `${host}:${port + 1}`).join();
}

export async function all<Item>(items: AsyncIterable<Item>) {
  const found: Item[] = [];
  for await (const item of items) found.push(item);
  return found;
}

/** By item: Kafka's name for its error, or empty. */
export function errorsOf(results: readonly Result[]) {
  return Object.fromEntries(results.map(({ item, error }) => [item, error]));
}

export function assertDone(results: readonly Result[]) {
  assert.ok(results.length > 0 && results.every(({ ok }) => ok), JSON.stringify(results));
}
