// What ZooKeeper holds.

import type { UnsupportedKind } from "../../zookeeper/unsupported.ts";
import type { Facts } from "../facts.ts";
import type { Finding } from "../finding.ts";
import { Sample } from "../sample.ts";
import { flag, orOk } from "../verdict.ts";

const FIXES: Readonly<Record<UnsupportedKind, string>> = {
  ACLs: "Pontoon does not carry ACLs. If they are unused leftovers, remove them with kafka-acls.sh.",
  quotas: "Pontoon does not carry quotas. If you can do without them, remove them with kafka-configs.sh.",
  "SCRAM credentials": "Pontoon does not carry credentials. If they are unused, remove them with kafka-configs.sh.",
  "a delegation token": "Pontoon does not carry tokens. If they are unused, end them with kafka-delegation-tokens.sh.",
  "an encrypted broker password": "Move it into the broker's own file, and delete it with kafka-configs.sh.",
  "a pending log directory failure": "Wait for Kafka's controller to handle it, and repair that broker's disk.",
};

export function checkZnodes({ malformed }: Pick<Facts, "malformed">): Finding[] {
  const check = "znodes";
  return orOk(
    check,
    "Every znode that was read is well formed",
    flag(malformed, {
      check,
      saw: "Cannot be parsed",
      wanted: "Znodes as Kafka writes them.",
      fix: "Look at them with zookeeper-shell.sh, and repair them, or delete those that Kafka did not write.",
    }),
  );
}

export function checkUnsupportedMetadata({ unsupported }: Facts): Finding[] {
  const check = "metadata";
  const findings = [...new Set(unsupported.map(({ what }) => what))].map((kind) =>
    flag(Sample.of(unsupported.filter(({ what }) => what === kind).map(({ path }) => path)), {
      check,
      saw: `Found ${kind}`,
      wanted: "Only metadata that the migration carries, so that nothing is dropped.",
      fix: FIXES[kind],
    }),
  );
  return orOk(check, "No ACLs, quotas, credentials, tokens or pending requests", ...findings);
}

export function checkTopics({ topics }: Facts): Finding[] {
  const check = "topics";
  return orOk(
    check,
    `Topics: ${topics.topicCount}, partitions: ${topics.partitionCount}`,
    flag(topics.withoutId, {
      check,
      saw: "No topic id",
      wanted: "An id on every topic.",
      fix: "Run every broker at inter.broker.protocol.version 2.8 or later. The next controller elected gives out ids.",
    }),
    flag(topics.tiered, {
      check,
      saw: "remote.storage.enable is on",
      wanted: "No tiered storage.",
      fix: "Pontoon cannot migrate a cluster that uses tiered storage.",
    }),
    flag(topics.removedConfigs, {
      check,
      level: "warning",
      saw: "Configs that Kafka 4 removed",
      wanted: "Only configs that upgraded brokers act on.",
      fix: "Kafka 4 ignores them. Make sure that you can do without them, and delete them with kafka-configs.sh.",
    }),
  );
}

export function checkPartitions({ topics }: Facts): Finding[] {
  const check = "partitions";
  return orOk(
    check,
    "Every partition has a leader and all its replicas in sync",
    flag(topics.offline, {
      check,
      level: "warning",
      saw: "No leader",
      wanted: "A leader for every partition.",
      fix: "Start the brokers that hold them. The migration cannot be finalized while a partition is offline.",
    }),
    flag(topics.underReplicated, {
      check,
      level: "warning",
      saw: "Under-replicated",
      wanted: "All replicas in sync.",
      fix: "Let them catch up before you restart any broker.",
    }),
  );
}
