// What works today, and stops having an effect on some or all upgraded brokers. None of it bars the takeover.

import { splitList } from "../../../src/base/settings.ts";
import type { BrokerProbe } from "../../legacy/probe.ts";
import type { Facts } from "../facts.ts";
import type { Finding } from "../finding.ts";
import { JMX_REPORTER } from "../kafka-edits.ts";
import { Sample } from "../sample.ts";
import { flag, orOk } from "../verdict.ts";

/** Kafka 4 removed these, and `migrate broker` has no other key to carry them over to. */
const RETIRED_KEYS = [
  "log.message.format.version",
  "log.message.downconversion.enable",
  "offsets.commit.required.acks",
  "leader.imbalance.per.broker.percentage",
  "quota.producer.default",
  "quota.consumer.default",
];

/** `migrate broker` renames this one in a file, but cannot where it is set dynamically. */
const RETIRED_DYNAMIC_KEYS = [...RETIRED_KEYS, "log.message.timestamp.difference.max.ms"];

/** Classes that a broker loads, and the controller does not need. */
const BROKER_PLUG_IN_KEYS = [
  "metric.reporters",
  "kafka.metrics.reporters",
  "replica.selector.class",
  "client.quota.callback.class",
  "security.providers",
  "ssl.engine.factory.class",
];

export function checkRetiredSettings({ probes }: Facts): Finding[] {
  const check = "retired-configs";
  if (probes.length === 0) return [];
  const retiredOn = ({ layers: { file, own, shared } }: BrokerProbe): string[] => [
    ...RETIRED_KEYS.filter((key) => file.has(key)),
    ...RETIRED_DYNAMIC_KEYS.filter((key) => own.has(key) || shared.has(key)).map((key) => `the dynamic ${key}`),
  ];
  return orOk(
    check,
    "No broker sets a config that Kafka 4 removed",
    flag(onBrokers(probes, retiredOn), {
      check,
      level: "warning",
      saw: "Configs that Kafka 4 removed",
      wanted: "Only configs that upgraded brokers act on.",
      fix: "Make sure that you can do without them. A default quota can be set with kafka-configs.sh --entity-default.",
    }),
  );
}

export function checkBrokerPlugIns({ probes }: Facts): Finding[] {
  const check = "broker-plug-ins";
  if (probes.length === 0) return [];
  const plugInsOn = ({ settings }: BrokerProbe): string[] =>
    BROKER_PLUG_IN_KEYS.flatMap((key) =>
      splitList(settings.get(key) ?? "")
        .filter((name) => name !== JMX_REPORTER)
        .map((name) => `${key}=${name}`),
    );
  return orOk(
    check,
    "No metrics reporter, replica selector, quota callback or security provider",
    flag(onBrokers(probes, plugInsOn), {
      check,
      level: "warning",
      saw: "Java classes that a Pontoon broker cannot run",
      wanted: "No plug-in that you depend on, if the brokers are to become Pontoon's.",
      fix: "Choose a stock target, which keeps them, or make sure that you can do without them.",
    }),
  );
}

export function checkOldConsumers({ groupsInZooKeeper }: Facts): Finding[] {
  return flag(Sample.of(groupsInZooKeeper), {
    check: "old-consumers",
    level: "warning",
    saw: "Groups that keep their offsets under /consumers",
    wanted: "Offsets in __consumer_offsets. Upgraded brokers neither read nor write /consumers.",
    fix: "If those groups still run, have them commit to Kafka before you replace a broker.",
  });
}

function onBrokers(probes: readonly BrokerProbe[], found: (probe: BrokerProbe) => string[]): Sample {
  return Sample.of(probes.flatMap((probe) => found(probe).map((what) => `${what} on broker ${probe.brokerId}`)));
}
