import type { Phase } from "../../migration/mirror/phase.ts";
import type { BrokerKind, MigrationStatus } from "../../migration/phases/migration.ts";
import { count, table } from "../output.ts";

const MODES: Record<BrokerKind, string> = {
  legacy: "legacy (ZooKeeper mode)",
  stock: "stock (KRaft mode)",
  pontoon: "Pontoon",
};

export function renderStatus(status: MigrationStatus): string[] {
  const yesOrNo = (value: boolean): string => (value ? "yes" : "no");
  const summary = table([
    ["Phase", status.phase],
    ["Cluster", status.clusterId],
    ["Active controller", String(status.activeController)],
    ["Mirror lag", count(status.mirrorLag, "record")],
    ["Direct writes", String(status.directWrites)],
    ["Can upgrade brokers", status.canUpgradeBrokers ? `yes, to ${status.targets.join(", ")}` : "no"],
    ...status.closedTargets.map((reason) => ["", reason]),
    ["Can roll back", yesOrNo(status.canRollBack)],
    ["Can finalize", yesOrNo(status.canFinalize)],
    ...(status.activity ? [["Activity", status.activity]] : []),
    ...(status.feedProblem ? [["Redis feed", status.feedProblem]] : []),
  ]);
  const brokers = table([
    ["BROKER", "KIND", "RELEASE", "STATE", "PROBLEM"],
    ...status.brokers.map(({ id, kind, release, alive, problem }) => [
      String(id),
      MODES[kind],
      release || "-",
      alive ? "up" : "down",
      problem,
    ]),
  ]);
  return [...summary, "", ...(status.brokers.length > 0 ? [...brokers, ""] : []), ...renderAdvice(status)];
}

/** The way across, or the way back, with the current phase in brackets. */
export function phaseTrail(current: Phase): string {
  const trail: Phase[] =
    current === "rolling-back"
      ? [current, "zookeeper"]
      : ["zookeeper", "importing", "bridged", "upgraded", "finalized"];
  return trail.map((phase) => (phase === current ? `[${phase.toUpperCase()}]` : phase)).join(" > ");
}

export function renderAdvice({ notice, next }: MigrationStatus): string[] {
  return [...(notice ? [`Notice: ${notice}`] : []), ...(next ? [`Next: ${next}`] : [])];
}
