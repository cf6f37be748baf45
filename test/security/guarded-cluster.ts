// Clusters with an authorizer. On the listener USERS people log in by PLAIN or SCRAM. On the others, everyone is
// User:ANONYMOUS, who is a super user.

import assert from "node:assert/strict";
import { appendFileSync } from "node:fs";
import { LOOPBACK } from "../../migration/rehearsal/ports.ts";
import { systemClock } from "../../src/base/clock.ts";
import { silentLogger } from "../../src/base/logger.ts";
import { systemRandom } from "../../src/base/random.ts";
import { Settings } from "../../src/base/settings.ts";
import { type Client, tcpDial } from "../../src/network/client.ts";
import { CreateAcls, DeleteAcls } from "../../src/protocol/messages/acls.ts";
import { loadClientGuard } from "../../src/security/load-guards.ts";
import { parseAcl, WITH_AUTHORIZER } from "../support/acls.ts";
import { PontoonCluster, type PontoonClusterOptions } from "../support/pontoon-cluster.ts";

const MODULES = "org.apache.kafka.common.security";

export const TOKEN_SECRET = "the-secret-of-all-tokens";
export const GUARDED = {
  ...WITH_AUTHORIZER,
  "super.users": "User:ANONYMOUS;User:root",
  "delegation.token.secret.key": TOKEN_SECRET,
};

/** For Pontoon's brokers and Apache's alike. Each user's password is "password". */
export function usersListener(users: readonly string[]) {
  const passwords = [...users, "root"].map((user) => `user_${user}="password"`).join(" ");
  return {
    "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,USERS:SASL_PLAINTEXT",
    "inter.broker.listener.name": "PLAINTEXT",
    "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256",
    "listener.name.users.plain.sasl.jaas.config": `${MODULES}.plain.PlainLoginModule required ${passwords};`,
    "listener.name.users.scram-sha-256.sasl.jaas.config": `${MODULES}.scram.ScramLoginModule required;`,
  };
}

export function loginOf(user: string, { password = "password", mechanism = "PLAIN" } = {}) {
  const module = mechanism === "PLAIN" ? "plain.PlainLoginModule" : "scram.ScramLoginModule";
  return `${MODULES}.${module} required username="${user}" password="${password}";`;
}

/** Closes the clients that it makes. */
export class Logins {
  readonly #clients: Client[] = [];

  async to(port: number, user: string, { password = "password", mechanism = "PLAIN", clientId = "test" } = {}) {
    const properties = {
      "listener.security.protocol.map": "USERS:SASL_PLAINTEXT",
      "sasl.mechanism": mechanism,
      [`listener.name.users.${mechanism.toLowerCase()}.sasl.jaas.config`]: loginOf(user, { password, mechanism }),
    };
    const settings = new Settings(new Map(Object.entries(properties)), "the test");
    const sources = { settings, listenerName: "USERS", clock: systemClock, random: systemRandom, logger: silentLogger };
    const guard = await loadClientGuard(sources, "sasl.mechanism");
    const client = tcpDial(clientId, () => guard)({ host: LOOPBACK, port });
    this.#clients.push(client);
    return client;
  }

  close() {
    for (const client of this.#clients.splice(0)) client.close();
  }
}

/** Takes rules as `parseAcl` does. */
export async function addAcls(client: Client, ...rules: string[]) {
  const creations = rules.map(parseAcl).map((acl) => ({ ...acl, resourcePatternType: acl.patternType }));
  const { results } = await client.call(CreateAcls, { creations });
  assert.deepEqual(
    results.filter(({ errorCode }) => errorCode !== 0),
    [],
  );
}

export const ANY_ACL = {
  resourceTypeFilter: 1,
  resourceNameFilter: null,
  patternTypeFilter: 1,
  principalFilter: null,
  hostFilter: null,
  operation: 1,
  permissionType: 1,
};

export async function removeAclsOf(client: Client, user: string) {
  await client.call(DeleteAcls, { filters: [{ ...ANY_ACL, principalFilter: `User:${user}` }] });
}

/** One Pontoon broker and its controller, in this process. */
export async function startGuarded(users: readonly string[], options: PontoonClusterOptions = {}) {
  const controllerProperties = { ...GUARDED, ...options.controllerProperties };
  const properties = { ...GUARDED, ...options.properties };
  const cluster = await PontoonCluster.start({ ...options, brokers: 0, controllerProperties, properties });
  const logins = new Logins();
  const close = async () => {
    logins.close();
    await cluster.close();
  };
  try {
    const [broker, port] = [await cluster.addBroker(usersListener(users)), await cluster.workspace.ports.take()];
    const listeners = `PLAINTEXT://${broker.address},USERS://${LOOPBACK}:${port}`;
    appendFileSync(broker.configFile, `listeners=${listeners}\nadvertised.listeners=${listeners}\n`);
    await broker.start();
    const as = (user: string, how?: Parameters<Logins["to"]>[2]) => logins.to(port, user, how);
    return { cluster, port, logins, root: cluster.client(broker.id), as, close };
  } catch (error) {
    await close();
    throw error;
  }
}

export type GuardedCluster = Awaited<ReturnType<typeof startGuarded>>;
