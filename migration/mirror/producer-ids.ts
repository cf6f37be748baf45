import { PRODUCER_ID_BLOCK_SIZE } from "../../src/controller/plugin.ts";
import { Paths } from "../zookeeper/paths.ts";
import { decodeProducerIdBlock, encodeProducerIdBlock } from "../zookeeper/znodes.ts";
import { put } from "./claim.ts";
import type { Tenure } from "./tenure.ts";

/** Takes a block from ZooKeeper first, so that no id is given twice after a rollback. Returns its first id. */
export async function takeProducerIds({ claim, leadership, scope }: Tenure, brokerId: number): Promise<bigint> {
  const path = Paths.producerIdBlock;
  for (;;) {
    scope.signal.throwIfAborted();
    const znode = await claim.zookeeper.get(path);
    const stored = znode ? decodeProducerIdBlock(path, znode.data) : 0n;
    const logged = leadership.ledger.working.nextProducerId;
    const start = stored > logged ? stored : logged;
    const data = encodeProducerIdBlock(brokerId, start, PRODUCER_ID_BLOCK_SIZE);
    if (await claim.write([[put(path, data, znode)]])) return start;
  }
}
