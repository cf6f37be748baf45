// Whether these controllers may take this cluster.

import { Paths } from "../../zookeeper/paths.ts";
import { DEFAULT_RESERVED_MAX_ID, isGeneratedId } from "../carried-settings.ts";
import type { Facts, Plan } from "../facts.ts";
import type { Finding } from "../finding.ts";
import { Sample } from "../sample.ts";
import { flag, orOk } from "../verdict.ts";

export function checkClusterId({ clusterId }: Facts, { controllerSettings }: Plan): Finding[] {
  const check = "cluster-id";
  const expected = controllerSettings?.optional("cluster.id");
  if (clusterId !== undefined && (expected === undefined || expected === clusterId)) return orOk(check, clusterId);
  const inZooKeeper = `ZooKeeper has ${clusterId ?? "no id"} in ${Paths.clusterId}`;
  return [
    {
      check,
      level: "error",
      saw: expected ? `${inZooKeeper}, and ${controllerSettings?.source} has cluster.id=${expected}` : inZooKeeper,
      wanted: "The ZooKeeper of the cluster that is to be migrated.",
      fix: "Use the brokers' own zookeeper.connect, and write the controllers' files with `pontoon migrate init`.",
    },
  ];
}

export function checkOtherMigrations({ apacheMigration, marker }: Facts): Finding[] {
  const check = "migration";
  const standing = marker?.isLive
    ? `A Pontoon bridge already controls this cluster, in phase ${marker.phase}; see \`pontoon migrate status\``
    : `None is under way${marker ? `; ${Paths.marker} is left from an earlier attempt, and blocks nothing` : ""}`;
  return orOk(
    check,
    standing,
    flag(Sample.of(apacheMigration), {
      check,
      saw: "Apache's own migration has begun, as shown by",
      wanted: "No other migration.",
      fix:
        "Finish it, or revert it by Apache's manual: return every broker to ZooKeeper mode, stop the KRaft " +
        `controllers, then delete ${Paths.controller} and ${Paths.apacheMigration}.`,
    }),
    flag(Sample.of(marker?.phase === "finalized" ? [Paths.marker] : []), {
      check,
      saw: "This cluster's migration was finalized, as shown by",
      wanted: "A cluster that still lives in ZooKeeper.",
      fix: "What ZooKeeper holds is out of date. Keep the present controllers, and start no broker in ZooKeeper mode.",
    }),
  );
}

export function checkControllerIds(facts: Facts, { controllerIds }: Plan): Finding[] {
  const check = "controller-ids";
  if (controllerIds.length === 0) return orOk(check, "None were named; `pontoon migrate init` picks free ones");
  const reservedMaxIds = facts.probes.map(({ settings }) =>
    Number(settings.get("reserved.broker.max.id") ?? DEFAULT_RESERVED_MAX_ID),
  );
  const clashOf = (id: number): string[] => {
    if (facts.brokers.some((broker) => broker.id === id)) return [`${id} is a broker's id`];
    const isGenerated = reservedMaxIds.some((reserved) => isGeneratedId(id, reserved, facts.generatedIdCount));
    return isGenerated ? [`${id} was generated for a broker`] : [];
  };
  const holders = controllerIds.filter((id) => facts.topics.replicaHolders.has(id) && clashOf(id).length === 0);
  const wanted = "Controller ids that no broker has or had.";
  const newIds =
    "new files with `pontoon migrate init`, which picks free ids, and start the controllers on empty directories.";
  return orOk(
    check,
    `Free: ${Sample.of(controllerIds)}`,
    flag(Sample.of(controllerIds.flatMap(clashOf)), { check, saw: "Taken", wanted, fix: `Write ${newIds}` }),
    // New ids would not mend what a lost gateway was dealt: those replicas would wait for a broker that never comes.
    flag(Sample.of(holders.map((id) => `${id} is in a replica list`)), {
      check,
      saw: "Taken",
      wanted,
      fix:
        "If a topic was created just as an earlier quorum died, move its replicas off that id with " +
        `kafka-reassign-partitions, and keep the controllers. If the id is that of a broker that is down, write ${newIds}`,
    }),
  );
}
