import { type Cancel, every } from "../base/clock.ts";
import { invariant } from "../base/errors.ts";
import type { Dial } from "../network/client.ts";
import type { Route } from "../network/dispatch.ts";
import { type Disk, systemDisk } from "../storage/disk.ts";
import { Driver, type DriverOptions, type Tuning } from "./driver.ts";
import type { Quorum, Voter } from "./quorum.ts";
import { ClusterGuard } from "./wire/cluster-guard.ts";
import { describeQuorumRoute } from "./wire/describe-quorum.ts";
import { Peer, prepareElectionCodecs } from "./wire/peer.ts";
import { raftRoutes } from "./wire/routes.ts";

const RECONNECT_INTERVAL_MS = 1000;

type Shared = "nodeId" | "directory" | "stateMachine" | "card" | "clock" | "random" | "logger" | "onFatal";

export interface QuorumOptions extends Pick<DriverOptions, Shared> {
  readonly clusterId: string;
  readonly voters: readonly Voter[];
  readonly dial: Dial;
  readonly tuning?: Partial<Tuning>;
  /** What DescribeQuorum calls the voters' listener; `CONTROLLER` by default. */
  readonly listenerName?: string;
  readonly disk?: Disk;
}

export interface RunningQuorum extends Quorum {
  /** For the controller listener. Before `start` and after `close`, all but DescribeQuorum hang up. */
  readonly routes: Route[];
  start(): void;
  /** A leader hands over first, so the listener should stay open until this resolves. */
  close(): Promise<void>;
}

/** Recovers the log, or throws OperatorError. The state machine is not called before `start`. */
export function openQuorum(options: QuorumOptions): RunningQuorum {
  const { nodeId, voters, dial, tuning = {}, listenerName = "CONTROLLER", disk = systemDisk } = options;
  const voterIds = voters.map(({ id }) => id);
  invariant(
    voterIds.includes(nodeId) && new Set(voterIds).size === voters.length,
    `${nodeId} is once among ${voterIds}`,
  );
  const fetchTimeoutMs = tuning.fetchTimeoutMs ?? 2000;
  const guard = new ClusterGuard(options.clusterId, options.logger, (id, theirs) =>
    options.stateMachine.sawForeignNode?.(id, theirs),
  );
  const peers = new Map<number, Peer>();

  const driver = new Driver({
    ...options,
    voterIds,
    disk,
    fetchTimeoutMs,
    electionTimeoutMs: tuning.electionTimeoutMs ?? 1000,
    snapshotEveryBytes: tuning.snapshotEveryBytes,
    segmentBytes: tuning.segmentBytes ?? 16 * 1024 * 1024,
    send({ to, request }, done) {
      peers.get(to)?.send(request).then(done, options.onFatal);
    },
  });
  for (const voter of voters)
    if (voter.id !== nodeId) peers.set(voter.id, new Peer(voter, dial, guard, fetchTimeoutMs));
  let stopReconnecting: Cancel | undefined;

  return {
    routes: [...raftRoutes(driver, nodeId, guard), describeQuorumRoute(driver, nodeId, voters, listenerName)],
    start() {
      driver.start();
      if (peers.size === 0) return;
      prepareElectionCodecs();
      stopReconnecting ??= every(options.clock, RECONNECT_INTERVAL_MS, () => {
        for (const peer of peers.values()) peer.connect().catch(options.onFatal);
      });
    },
    status: () => driver.status(),
    cardOf: (voterId) => driver.cardOf(voterId),
    append: (values) => driver.append(values),
    release: (endOffset) => driver.release(endOffset),
    handOver: () => driver.handOver(),
    async close() {
      stopReconnecting?.();
      await new Promise<void>((resolve) => driver.close(resolve));
      for (const peer of peers.values()) peer.close();
    },
  };
}
