// What the brokers say of their own settings.

import { groupBy } from "../../../src/base/group-by.ts";
import { defaultsInForce } from "../../legacy/defaults.ts";
import type { BrokerProbe } from "../../legacy/probe.ts";
import { controllerDefaultsOf } from "../carried-settings.ts";
import type { Facts, Plan } from "../facts.ts";
import type { Finding } from "../finding.ts";
import { Sample } from "../sample.ts";
import { flag, orOk } from "../verdict.ts";

interface Feature {
  readonly check: string;
  readonly keys: readonly string[];
  readonly isOn: (value: string) => boolean;
  /** Describes a cluster without the feature. */
  readonly absence: string;
  readonly fix: string;
}

const isTrue = (value: string): boolean => value.toLowerCase() === "true";

const UNSUPPORTED_FEATURES: readonly Feature[] = [
  {
    check: "plug-ins",
    keys: ["create.topic.policy.class.name", "alter.config.policy.class.name", "principal.builder.class"],
    isOn: (value) => value !== "org.apache.kafka.common.security.authenticator.DefaultKafkaPrincipalBuilder",
    absence: "No custom policy or principal class",
    fix: "Pontoon cannot run Java classes, so their rules would lapse. Remove them only if you can do without them.",
  },
  {
    check: "address-list",
    keys: ["max.connections.per.ip"],
    isOn: (value) => Number(value) === 0,
    absence: "No list of the addresses that may connect",
    fix:
      "The brokers would refuse the controllers, and the gateway would admit those that the brokers refuse. " +
      "Keep them out with a firewall or with ACLs on hosts, and then raise the limit.",
  },
  {
    check: "tiered-storage",
    keys: ["remote.log.storage.system.enable"],
    isOn: isTrue,
    absence: "No tiered storage",
    fix: "Pontoon cannot migrate a cluster that uses tiered storage.",
  },
];

export function checkFeatures({ probes }: Facts): Finding[] {
  if (probes.length === 0) return [];
  return UNSUPPORTED_FEATURES.flatMap(({ check, keys, isOn, absence, fix }) => {
    const offenders = probes.flatMap(({ brokerId, settings }) =>
      keys.flatMap((key) => {
        const value = settings.get(key);
        return value && isOn(value) ? [`${key}=${value} on broker ${brokerId}`] : [];
      }),
    );
    return orOk(
      check,
      absence,
      flag(Sample.of(offenders), { check, saw: "Not supported", wanted: `${absence}.`, fix }),
    );
  });
}

export function checkDefaults({ probes, clusterDefaults }: Facts, { controllerSettings }: Plan): Finding[] {
  const check = "defaults";
  if (probes.length === 0) return [];
  const describe = (key: string): string => [...valuesOf(probes, key)].join(" or ");
  // Where brokers differ, any of their values could be in force today, so the controller may have any of them.
  const changed = [...(controllerSettings ? controllerDefaultsOf(controllerSettings) : [])].filter(
    ([key, value]) => !clusterDefaults.has(key) && !valuesOf(probes, key).has(value),
  );
  return orOk(
    check,
    controllerSettings ? "The controller and the brokers agree" : "The brokers agree",
    flag(Sample.of(changed.map(([key, value]) => `${key} is ${value} there and ${describe(key)} on the brokers`)), {
      check,
      saw: `${controllerSettings?.source} differs from the brokers`,
      wanted: "The same defaults, so that topics are made and led as before.",
      fix: "Set the brokers' values on every controller, and restart the controllers.",
    }),
    flag(Sample.of(unevenDefaults(probes)), {
      check,
      level: "warning",
      saw: "The brokers differ",
      wanted: "The same defaults on every broker.",
      fix: "Choose one value for each, and make sure that the controllers' files have the one that you mean.",
    }),
  );
}

/** A key that an older release lacks is no difference. */
function unevenDefaults(probes: readonly BrokerProbe[]): string[] {
  const values = probes.flatMap(({ brokerId, layers }) =>
    [...defaultsInForce(layers)].map(([key, value]) => ({ brokerId, key, value })),
  );
  return groupBy(values, ({ key }) => key).flatMap(([key, all]) => {
    const camps = groupBy(all, ({ value }) => value).map(
      ([value, camp]) => `${value} (broker ${Sample.of(camp.map(({ brokerId }) => brokerId))})`,
    );
    return camps.length > 1 ? [`${key} is ${camps.join(" or ")}`] : [];
  });
}

function valuesOf(probes: readonly BrokerProbe[], key: string): Set<string> {
  return new Set(probes.map(({ settings }) => settings.get(key) ?? "unset"));
}
