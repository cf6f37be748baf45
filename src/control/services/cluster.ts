import type { Leadership } from "../../controller/leadership.ts";
import { SUPPORTED_FEATURES } from "../../metadata/feature-levels.ts";
import { UnregisterBroker } from "../../protocol/messages/unregister-broker.ts";
import { UpdateFeatures } from "../../protocol/messages/update-features.ts";
import type { ReplicaProgress } from "../../raft/quorum.ts";
import type { QuorumMember, QuorumStatus } from "../messages.ts";
import { CLUSTER } from "../methods.ts";
import { type ControlService, READS_CLUSTER, unary } from "../service.ts";
import { resultOf, unlessRepeated } from "./results.ts";
import type { OpenSession } from "./session.ts";
import { brokerView } from "./views.ts";

export function clusterService(open: OpenSession, active: () => Leadership): ControlService {
  return {
    name: "pontoon.v1.ClusterService",
    methods: [
      unary(CLUSTER.ListBrokers, READS_CLUSTER, async (_request, call) => ({
        brokers: Array.from(open(call).image.brokers.values(), brokerView).sort((a, b) => a.id - b.id),
      })),
      unary(CLUSTER.UnregisterBroker, { needs: "Alter", change: ({ id }) => ({ id }) }, async ({ id, retry }, call) => {
        const result = resultOf(`broker ${id}`, await open(call).call(UnregisterBroker, { brokerId: id }));
        return { results: [unlessRepeated(result, "BROKER_ID_NOT_REGISTERED", retry)] };
      }),
      unary(CLUSTER.DescribeQuorum, READS_CLUSTER, async () => quorumStatusOf(active())),
      unary(CLUSTER.ListFeatures, READS_CLUSTER, async (_request, call) => {
        const { features } = open(call).image;
        return {
          features: SUPPORTED_FEATURES.map(({ name, maxVersion }) => ({
            name,
            level: features.get(name),
            maxLevel: maxVersion,
          })),
        };
      }),
      unary(
        CLUSTER.UpgradeFeature,
        { needs: "Alter", change: ({ name, level }) => ({ name, level }) },
        async ({ name, level, validateOnly }, call) => {
          const featureUpdates = [{ feature: name, maxVersionLevel: level }];
          const reply = await open(call).call(UpdateFeatures, { featureUpdates, validateOnly });
          return { results: [resultOf(name, reply)] };
        },
      ),
    ],
  };
}

function quorumStatusOf({ quorum, ledger, context }: Leadership): QuorumStatus {
  const { leaderId = -1, epoch, highWatermark, voters, observers } = quorum.status();
  const leaderEnd = voters.find(({ id }) => id === leaderId)?.endOffset ?? highWatermark;
  const ago = (wallMs: number): string => String(wallMs < 0 ? -1 : Math.max(0, context.clock.wallMs() - wallMs));
  const members = (replicas: readonly ReplicaProgress[], role: string): QuorumMember[] =>
    replicas
      .toSorted((a, b) => a.id - b.id)
      .map(({ id, endOffset, lastFetchMs, lastCaughtUpMs }) => ({
        id,
        role: replicas === voters && id === leaderId ? "leader" : role,
        endOffset: String(endOffset),
        lag: String(endOffset < 0n ? -1n : leaderEnd - endOffset),
        lastFetchMsAgo: ago(lastFetchMs),
        lastCaughtUpMsAgo: ago(lastCaughtUpMs),
      }));
  return {
    clusterId: context.clusterId,
    leader: leaderId,
    epoch,
    highWatermark: String(highWatermark),
    releasedOffset: String(ledger.released.endOffset),
    members: [...members(voters, "follower"), ...members(observers, "observer")],
  };
}
