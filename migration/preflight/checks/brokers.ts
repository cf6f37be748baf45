// Which brokers there are, and how they are reached.

import { SECURITY_PROTOCOLS } from "../../../src/network/identity.ts";
import { unsupportedReason } from "../../legacy/probe.ts";
import { listenerNamesOf } from "../carried-settings.ts";
import type { Facts, Plan } from "../facts.ts";
import type { Finding } from "../finding.ts";
import { Sample } from "../sample.ts";
import { flag, orOk } from "../verdict.ts";

/** Brokers that hold replicas and have no registration in ZooKeeper. */
export function absentBrokers({ brokers, topics }: Facts): number[] {
  const live = new Set(brokers.map(({ id }) => id));
  return [...topics.replicaHolders].filter((id) => !live.has(id)).sort((a, b) => a - b);
}

export function checkBrokersUp(facts: Facts, { allowDown }: Plan): Finding[] {
  const check = "brokers-up";
  const absent = absentBrokers(facts);
  const registered = `Registered: ${Sample.of(facts.brokers.map(({ id }) => id)).toString() || "none"}`;
  const wanted = "Every broker that holds replicas is running.";
  if (facts.marker?.isLive) {
    const fix = "An upgraded broker has no registration there. See which are down with `pontoon migrate status`.";
    const saw = "Hold replicas and are not in ZooKeeper";
    return orOk(check, registered, flag(Sample.of(absent), { check, level: "warning", saw, wanted, fix }));
  }
  if (facts.brokers.length === 0) {
    return [{ check, level: "error", saw: "No broker is registered", wanted, fix: "Start the brokers." }];
  }
  return orOk(
    check,
    registered,
    flag(Sample.of(absent.filter((id) => !allowDown.includes(id))), {
      check,
      saw: "Hold replicas and are down",
      wanted,
      fix: "Start them, or move their replicas if they are gone for good. To go on without them, name them in --allow-down.",
    }),
    flag(Sample.of(absent.filter((id) => allowDown.includes(id))), {
      check,
      level: "warning",
      saw: "Down, as --allow-down permits",
      wanted,
      fix: "Their release is unknown, so no broker can become a stock one until they return or are unregistered.",
    }),
  );
}

export function checkBrokersAnswer({ brokers, probes, unreachable }: Facts): Finding[] {
  const check = "brokers-reachable";
  if (brokers.length === 0) return [];
  if (probes.length + unreachable.count === 0) {
    const saw = "The brokers were not asked, so releases, settings and targets are unchecked";
    return [{ check, level: "warning", saw, wanted: "Every broker's own word.", fix: "Run `pontoon migrate check`." }];
  }
  return orOk(
    check,
    "Every registered broker answers",
    flag(unreachable, {
      check,
      saw: "No answer, so release and settings are unchecked",
      wanted: "Every registered broker answers at the address that it advertises, and takes the inter-broker login.",
      fix: "Check advertised.listeners, the network from this host, and any login, which --config and --jaas give. A killed broker stays registered for one session timeout.",
    }),
  );
}

export function checkReleases({ probes }: Facts): Finding[] {
  const check = "release";
  if (probes.length === 0) return [];
  const offenders = probes.flatMap((probe) => {
    const reason = unsupportedReason(probe);
    return reason ? [`broker ${probe.brokerId} ${reason}`] : [];
  });
  const kinds = new Set(probes.map((probe) => `Kafka ${probe.release} at protocol version ${probe.protocolVersion}`));
  return orOk(
    check,
    Sample.of(kinds).toString(),
    flag(Sample.of(offenders), {
      check,
      saw: "Not supported",
      wanted: "A supported release and inter.broker.protocol.version on every broker.",
      fix: "Upgrade those brokers in ZooKeeper mode first, or raise their protocol version and restart them.",
    }),
  );
}

export function checkListeners({ brokers, probes }: Facts, plan: Plan): Finding[] {
  const check = "listeners";
  if (brokers.length === 0) return [];
  const endpoints = brokers.flatMap((broker) => broker.endpoints);
  const names = new Set(endpoints.map(({ name }) => name));
  const described = endpoints.map(({ name, securityProtocol }) => `${name} is ${SECURITY_PROTOCOLS[securityProtocol]}`);
  const isPlaintext = endpoints.every(({ securityProtocol }) => SECURITY_PROTOCOLS[securityProtocol] === "PLAINTEXT");
  const needed = new Set(
    [plan, ...probes.map(({ settings }) => listenerNamesOf(settings))]
      .flatMap((of) => [of.interBrokerListenerName, of.controlPlaneListenerName])
      .filter((name) => name !== undefined),
  );
  const lacking = brokers.flatMap(({ id, endpoints }) =>
    [...needed].filter((name) => !endpoints.some((has) => has.name === name)).map((name) => `${name} on broker ${id}`),
  );
  return orOk(
    check,
    isPlaintext ? `All PLAINTEXT: ${Sample.of(names)}` : Sample.of(new Set(described)).toString(),
    flag(Sample.of(lacking), {
      check,
      saw: "The inter-broker or control-plane listener is missing",
      wanted: `Every broker advertises ${[...needed].join(" and ")}.`,
      fix: "Give every node the same inter.broker.listener.name and control.plane.listener.name, and advertise those listeners.",
    }),
    flag(Sample.of([...names].filter((name) => plan.gatewayListenerNames?.includes(name) === false)), {
      check,
      saw: "Brokers have listeners that the gateway lacks",
      wanted: "A gateway listener under every name, since clients find the controller through their own listener.",
      fix: "Add them to pontoon.gateway.listeners on every controller, and restart the controllers.",
    }),
  );
}

export function checkRacks({ brokers }: Facts): Finding[] {
  const check = "racks";
  if (brokers.length === 0) return [];
  const rackless = brokers.filter(({ rack }) => rack === null).map(({ id }) => id);
  if (rackless.length === brokers.length) return orOk(check, "No broker has a rack");
  return orOk(
    check,
    "Every broker has a rack",
    flag(Sample.of(rackless), {
      check,
      saw: "Other brokers have a rack, and these have none",
      wanted: "A rack on every broker or on none, since Kafka cannot place replicas on a mix.",
      fix: "Set broker.rack on them and restart them.",
    }),
  );
}
