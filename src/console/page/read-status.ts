import { NotOffered, rpc } from "./calls.ts";
import type { Status } from "./status.ts";

export async function readStatus(signal: AbortSignal): Promise<Status | undefined> {
  try {
    return (await rpc("MigrationService", "GetStatus", {}, signal)).status ?? undefined;
  } catch (error) {
    if (error instanceof NotOffered) return statusWithoutBridge(signal);
    throw error;
  }
}

/** `pontoon dev` runs without the bridge, which makes it a cluster that never had ZooKeeper. */
async function statusWithoutBridge(signal: AbortSignal): Promise<Status> {
  const { brokers } = await rpc("ClusterService", "ListBrokers", {}, signal);
  return {
    phase: "PHASE_FINALIZED",
    brokers: brokers.map(({ id, kind, state }) => ({
      id,
      kind: kind === "pontoon" ? "BROKER_KIND_PONTOON" : "BROKER_KIND_STOCK",
      alive: state !== "down",
      problem: "",
      release: "",
    })),
    next: "Nothing. The cluster does not use ZooKeeper.",
    ...{ canRollBack: false, canFinalize: false, canUpgradeBrokers: false, targets: [], closedTargets: [] },
    ...{ clusterId: "", mirrorLag: "0", directWrites: "0", activity: "", notice: "", feedProblem: "" },
  };
}
