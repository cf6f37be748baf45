// A 2.8 broker looks the controller up in /brokers/ids to shut down cleanly. Kafka's own controller would place replicas
// on that entry, so it exists only while such a broker runs and Pontoon holds the claim.
import { remove } from "../mirror/claim.ts";
import { legacyBrokers, stateOf } from "../mirror/state.ts";
import { type Tenure, until } from "../mirror/tenure.ts";
import { Paths } from "../zookeeper/paths.ts";
import { encodeGateway, isGateway } from "../zookeeper/znodes.ts";
import type { Operation, ZooKeeper } from "../zookeeper/zookeeper.ts";
import type { LegacyConfig } from "./config.ts";
import { loggedRelease } from "./releases.ts";
import { gatewayRack } from "./requests.ts";

/** Runs until the tenure ends. It also removes what earlier leaders left. */
export async function keepGatewayZnode({ leadership, claim, scope }: Tenure, config: LegacyConfig): Promise<void> {
  const { ledger, context } = leadership;
  const isWanted = (): boolean => {
    const image = ledger.working;
    const runs28 = legacyBrokers(image).some(({ id, fenced }) => !fenced && loggedRelease(image, id) === "2.8");
    return runs28 && stateOf(image).stage !== "handing-back";
  };
  for (;;) {
    const operations = await gatewayRemovals(claim.zookeeper, config.controllerIds);
    scope.signal.throwIfAborted();
    const wanted = isWanted();
    const data = encodeGateway(config.gateway, gatewayRack(ledger.working), context.clock.wallMs());
    if (wanted) operations.push({ type: "create", path: Paths.broker(config.nodeId), data, mode: "ephemeral" });
    // A conflict means that an old session has just expired, or that a real broker has this id.
    const timeoutMs = (await claim.write([operations])) ? undefined : 1_000;
    await until(leadership, scope.signal, () => isWanted() !== wanted, timeoutMs);
  }
}

/** Not fenced, since it is for when the claim is lost. */
export async function withdrawGateways(zookeeper: ZooKeeper, controllerIds: readonly number[]): Promise<void> {
  for (const removal of await gatewayRemovals(zookeeper, controllerIds)) await zookeeper.multi([removal]);
}

export async function gatewayRemovals(zookeeper: ZooKeeper, controllerIds: readonly number[]): Promise<Operation[]> {
  const paths = controllerIds.map(Paths.broker);
  const znodes = await zookeeper.getMany(paths);
  return paths.filter((path, at) => znodes[at] && isGateway(path, znodes[at].data)).map(remove);
}
