import { MalformedZnode } from "./json.ts";
import { Paths } from "./paths.ts";
import { type BrokerInfo, decodeBroker, isGateway } from "./znodes.ts";
import type { Watcher, ZooKeeper } from "./zookeeper.ts";

export interface BrokerZnode extends BrokerInfo {
  readonly id: number;
  /** The zxid that created the registration, so it changes whenever the broker registers again. */
  readonly epoch: bigint;
  readonly sessionId: bigint;
}

/** The live brokers, by rising id. The watcher fires when one comes, goes or changes its listeners. */
export async function readBrokers(zookeeper: ZooKeeper, watcher?: Watcher): Promise<BrokerZnode[]> {
  const names = (await zookeeper.children(Paths.brokerIds, watcher)) ?? [];
  const ids = names.map(brokerIdOf).sort((a, b) => a - b);
  const znodes = await Promise.all(ids.map((id) => zookeeper.get(Paths.broker(id), watcher)));
  return ids.flatMap((id, index) => {
    const znode = znodes[index];
    if (!znode || isGateway(Paths.broker(id), znode.data)) return [];
    return [
      { id, epoch: znode.createdZxid, sessionId: znode.sessionId, ...decodeBroker(Paths.broker(id), znode.data) },
    ];
  });
}

function brokerIdOf(name: string): number {
  if (/^(0|[1-9]\d*)$/.test(name) && Number(name) < 2 ** 31) return Number(name);
  throw new MalformedZnode(`${Paths.brokerIds}/${name}`, "its name is not a broker id");
}
