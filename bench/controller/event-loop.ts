// What only Pontoon has: an event loop that can stall, and operators' reads that share it.
import { systemClock } from "../../src/base/clock.ts";
import { systemRandom } from "../../src/base/random.ts";
import { AdminClient } from "../../src/control/admin-client.ts";
import { PATIENCE_MS, type Voter, type Voters } from "./voters.ts";

const CONTROL_PORT_OFFSET = 1;
const HTTP_PORT_OFFSET = 2;

/** Of any voter since the call before, which for each process starts the watch. The scrape also counts health. */
export async function longestStallMs(voters: { readonly all: readonly Pick<Voter, "address">[] }): Promise<number> {
  const scrape = async ({ address: { host, port } }: Pick<Voter, "address">): Promise<number> => {
    const metrics = await (await fetch(`http://${host}:${port + HTTP_PORT_OFFSET}/metrics`)).text();
    return 1000 * Number(/^nodejs_eventloop_lag_max_seconds (\S+)$/m.exec(metrics)?.[1]);
  };
  return Math.max(...(await Promise.all(voters.all.map(scrape))));
}

/** Every topic and every partition, over gRPC. Returns how many partitions there were. */
export async function listEverything(voters: Voters): Promise<number> {
  const { host, port } = (await voters.describe()).leader.address;
  const admin = new AdminClient({
    addresses: [{ host, port: port + CONTROL_PORT_OFFSET }],
    timeoutMs: PATIENCE_MS,
    clock: systemClock,
    random: systemRandom,
  });
  let partitions = 0;
  for await (const _topic of admin.listTopics());
  for await (const _partition of admin.listPartitions()) partitions++;
  return partitions;
}
