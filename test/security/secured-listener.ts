import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { LOOPBACK } from "../../migration/rehearsal/ports.ts";
import { systemClock } from "../../src/base/clock.ts";
import type { Logger } from "../../src/base/logger.ts";
import { systemRandom } from "../../src/base/random.ts";
import { Settings } from "../../src/base/settings.ts";
import { EMPTY_IMAGE } from "../../src/metadata/image.ts";
import { dispatcher, route } from "../../src/network/dispatch.ts";
import { formatPrincipal } from "../../src/network/identity.ts";
import { listen } from "../../src/network/server.ts";
import { defineApi } from "../../src/protocol/message.ts";
import { bytes, string } from "../../src/protocol/schema.ts";
import { NodeSecurity } from "../../src/security/node-security.ts";

export const WhoAmI = defineApi({
  key: 1000,
  name: "WhoAmI",
  versions: { min: 0, max: 0 },
  request: { padding: bytes },
  response: { principal: string },
});

type Properties = Record<string, string>;

/** One listener named SECURE that tells callers who they are, and clients for it. Both are built as a node builds them. */
export class SecuredListener {
  image = EMPTY_IMAGE;
  port = 0;
  /** Each line as JSON, from the server and the clients. */
  readonly logged: string[] = [];
  /** Added to the time that the server sees. */
  aheadMs = 0;
  readonly #directory = mkdtempSync(join(tmpdir(), "pontoon-secured-"));
  readonly #opened: { close(): unknown }[] = [];
  #protocol = "";

  file(name: string, content: string | Buffer) {
    const path = join(this.#directory, name);
    writeFileSync(path, content);
    return path;
  }

  async start(protocol: string, properties: Properties, controllerListenerName = "CONTROLLER") {
    this.#protocol = protocol;
    const security = this.#security("server.properties", properties, controllerListenerName);
    const whoAmI = route(WhoAmI, (_request, { peer: { principal } }) => ({
      principal: formatPrincipal(principal) + (principal.tokenAuthenticated ? " by token" : ""),
    }));
    const server = await listen({
      address: { name: "SECURE", host: LOOPBACK, port: 0 },
      configKey: "listeners",
      guard: await security.guardOf("SECURE"),
      dispatch: dispatcher([whoAmI]),
      logger: this.#logger({}),
    });
    this.#opened.push(server);
    security.follow(() => this.image);
    this.port = server.port;
  }

  async client(properties: Properties) {
    const security = this.#security("client.properties", properties, "CONTROLLER");
    await security.prepareToCall("SECURE");
    const client = security.dial({ name: "SECURE", host: LOOPBACK, port: this.port });
    this.#opened.push(client);
    return client;
  }

  async whoAmI(properties: Properties) {
    return (await (await this.client(properties)).call(WhoAmI, {})).principal;
  }

  async close() {
    for (const part of this.#opened.splice(0).reverse()) await part.close();
    rmSync(this.#directory, { recursive: true });
  }

  #security(source: string, properties: Properties, controllerListenerName: string) {
    const all = {
      "listener.security.protocol.map": `SECURE:${this.#protocol}`,
      "connection.failed.authentication.delay.ms": "0",
      ...properties,
    };
    const clock = {
      ...systemClock,
      nowMs: () => systemClock.nowMs() + this.aheadMs,
      wallMs: () => Date.now() + this.aheadMs,
    };
    const settings = new Settings(new Map(Object.entries(all)), source);
    const world = { clock, random: systemRandom, logger: this.#logger({}) };
    const security = new NodeSecurity({ ...world, settings, nodeId: 1, controllerListenerName });
    this.#opened.push(security);
    return security;
  }

  #logger(shared: object): Logger {
    const log = (fields: object, message: string) =>
      void this.logged.push(JSON.stringify({ ...shared, ...fields, message }));
    return { debug() {}, info: log, warn: log, error: log, child: (fields) => this.#logger({ ...shared, ...fields }) };
  }
}
