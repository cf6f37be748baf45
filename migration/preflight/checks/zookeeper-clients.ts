// Who else uses ZooKeeper. Such a program goes on seeing current data until finalize, and stale data for ever after.

import { groupBy } from "../../../src/base/group-by.ts";
import type { ServerClients } from "../../zookeeper/four-letters.ts";
import type { Facts, Plan } from "../facts.ts";
import type { Finding } from "../finding.ts";
import { Sample } from "../sample.ts";
import { flag, orOk } from "../verdict.ts";

export function checkZooKeeperClients({ brokers, probes }: Facts, { zookeeperClients }: Plan): Finding[] {
  const check = "zookeeper-clients";
  if (!zookeeperClients) return [];
  const sessions = zookeeperClients.flatMap((server) => server.sessions ?? []);
  const others = sessions
    .filter(({ id }) => !brokers.some(({ sessionId }) => sessionId === id))
    .map(({ host }) => host);
  // Kafka's authorizer has a session of its own, which owns no znode, from the broker's host.
  for (const broker of brokers) {
    const hasAuthorizer = probes.some(
      ({ brokerId, settings }) => brokerId === broker.id && settings.has("authorizer.class.name"),
    );
    const at = others.indexOf(sessions.find(({ id }) => id === broker.sessionId)?.host ?? "");
    if (hasAuthorizer && at >= 0) others.splice(at, 1);
  }
  const byHost = groupBy(others.sort(), (host) => host).map(([host, all]) => `${all.length} from ${host}`);
  return orOk(
    check,
    whatIsKnown(zookeeperClients, brokers.length),
    flag(Sample.of(byHost), {
      check,
      level: "warning",
      saw: "Sessions that are not this cluster's brokers'",
      wanted: "Nothing but the brokers, and Pontoon's controllers once they run, depends on this cluster's znodes.",
      fix: "Find those programs, and move any that reads or writes these znodes to Kafka's admin API before finalize.",
    }),
  );
}

function whatIsKnown(servers: readonly ServerClients[], brokerCount: number): string {
  const silent = servers.filter(({ sessions }) => !sessions);
  if (silent.length === 0) return "Only the brokers are connected to ZooKeeper";
  const counts = servers.flatMap(({ connectionCount }) => connectionCount ?? []);
  const total = counts.reduce((sum, count) => sum + count, 0);
  const counted = counts.length === servers.length ? `${total} connection(s) for ${brokerCount} broker(s); ` : "";
  const names = Sample.of(silent.map(({ server }) => server));
  return `${counted}${names} will not say who is connected, without cons in 4lw.commands.whitelist`;
}
