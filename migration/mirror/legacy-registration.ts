// Legacy brokers as the log has them: registered, with the czxid of their znode as epoch.
import { ZERO_UUID } from "../../src/base/uuid.ts";
import type { Broker } from "../../src/metadata/image.ts";
import type { BrokerZnode } from "../zookeeper/brokers.ts";

const UNKNOWN_EPOCH = -1n;

export function legacyBrokerOf({ id, epoch, endpoints, rack }: BrokerZnode): Broker {
  return {
    id,
    epoch,
    endpoints,
    rack,
    firstEpoch: UNKNOWN_EPOCH,
    incarnationId: ZERO_UUID,
    features: [],
    logDirs: [],
    fenced: false,
    shuttingDown: false,
    vouched: true,
    kind: "stock",
    lockId: ZERO_UUID,
    startDirs: [],
    missingDirs: [],
    newDirs: [],
  };
}

/** For an id that holds replicas, but was down at the import. */
export function absentBrokerOf(id: number): Broker {
  return { ...legacyBrokerOf({ id, epoch: UNKNOWN_EPOCH, sessionId: 0n, endpoints: [], rack: null }), fenced: true };
}

/** Whether the log has this broker as its znode describes it. */
export function matchesZnode(broker: Broker | undefined, znode: BrokerZnode): boolean {
  const addressesOf = ({ endpoints }: Broker | BrokerZnode): string =>
    JSON.stringify(endpoints.map(({ name, host, port, securityProtocol }) => [name, host, port, securityProtocol]));
  if (!broker?.vouched || broker.fenced || broker.epoch !== znode.epoch) return false;
  return broker.rack === znode.rack && addressesOf(broker) === addressesOf(znode);
}
