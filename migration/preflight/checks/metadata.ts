// What ZooKeeper holds.

import { brokerSecretKey, PASSWORD_SECRET_KEY } from "../../zookeeper/passwords.ts";
import type { Facts } from "../facts.ts";
import type { Finding } from "../finding.ts";
import { Sample } from "../sample.ts";
import { flag, orOk } from "../verdict.ts";

export function checkZnodes({ malformed }: Pick<Facts, "malformed">): Finding[] {
  const check = "znodes";
  return orOk(
    check,
    "Every znode that was read is well formed",
    flag(malformed, {
      check,
      saw: "Cannot be parsed, or too large",
      wanted: "Znodes as Kafka writes them.",
      fix: "Look at them with zookeeper-shell.sh, and repair them, or delete those that Kafka did not write.",
    }),
  );
}

export function checkEntities({ entities: { counts, locked } }: Facts): Finding[] {
  const check = "metadata";
  return orOk(
    check,
    `ACLs: ${counts.acls}, quotas: ${counts.quotas}, SCRAM credentials: ${counts.credentials}, tokens: ${counts.tokens}`,
    flag(Sample.of(locked.map(({ path }) => path)), {
      check,
      saw: "Hold a password that cannot be decrypted",
      wanted: "The secret under which each broker's dynamic passwords are encrypted.",
      fix:
        `Put the brokers' ${PASSWORD_SECRET_KEY} in the controllers' files, and in the file given to --config. ` +
        `For a broker whose secret differs, add ${brokerSecretKey("ID")}.`,
    }),
  );
}

export function checkTopics({ topics }: Facts): Finding[] {
  const check = "topics";
  return orOk(
    check,
    `Topics: ${topics.topicCount}, partitions: ${topics.partitionCount}`,
    flag(topics.withoutId, {
      check,
      level: "warning",
      saw: "No topic id",
      wanted: "An id on every topic.",
      fix: "Nothing: the takeover gives each an id, as Kafka's next controller would.",
    }),
    flag(topics.sharingAnId, {
      check,
      saw: "The same topic id",
      wanted: "An id of its own for every topic. Kafka could not elect another controller either.",
      fix: "Give each topic's znode the id that is in its partitions' partition.metadata, with zookeeper-shell.sh.",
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
    flag(topics.unstarted, {
      check,
      level: "warning",
      saw: "Never started",
      wanted: "A leader for every partition.",
      fix: "Start a broker that holds them. They then start as new, under either controller.",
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
