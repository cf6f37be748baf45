// Legacy brokers find the controller only in their list of live brokers, so clients see it there too, and send it
// whatever they would send any broker. It holds no replicas, so that is never Produce or Fetch.

import { featuresOf } from "../../src/admin/features.ts";
import { allocateProducerIds } from "../../src/controller/apis/allocate-producer-ids.ts";
import { alterPartition } from "../../src/controller/apis/alter-partition.ts";
import { envelopeRoute } from "../../src/controller/apis/envelope.ts";
import { type Leadership, notController } from "../../src/controller/leadership.ts";
import { ADMIN_APIS } from "../../src/controller/routes.ts";
import { EMPTY_IMAGE } from "../../src/metadata/image.ts";
import type { Dial } from "../../src/network/client.ts";
import {
  type Dispatch,
  dispatcher,
  type Peer,
  type Protect,
  type Route,
  readRequest,
  route,
} from "../../src/network/dispatch.ts";
import { withControllerLimit } from "../../src/network/entry-limits.ts";
import { DescribeConfigs, ResourceType } from "../../src/protocol/messages/describe-configs.ts";
import { DescribeLogDirs } from "../../src/protocol/messages/describe-log-dirs.ts";
import { ListGroups } from "../../src/protocol/messages/list-groups.ts";
import { ListTransactions } from "../../src/protocol/messages/list-transactions.ts";
import { Reader } from "../../src/protocol/reader.ts";
import type { Voter } from "../../src/raft/quorum.ts";
import { describeQuorumRoute } from "../../src/raft/wire/describe-quorum.ts";
import { controlledShutdown } from "./controlled-shutdown.ts";
import { type Acting, Relay } from "./relay.ts";
import { mayRunOlderThan } from "./releases.ts";

export interface GatewayOptions {
  readonly listenerName: string;
  /** Only on such a listener may a caller say that it speaks for someone else. */
  readonly isForBrokers: boolean;
  /** This controller, and the name of its listener for the quorum. */
  readonly node: { readonly nodeId: number; readonly voters: readonly Voter[]; readonly listenerName: string };
  readonly dial: Dial;
  /** A broker takes a relayed request for its own kind's, so the client is judged here or nowhere. */
  readonly protect: Protect;
  /** Undefined unless this node holds the claim and drives the brokers. */
  readonly acting: () => Acting | undefined;
}

/** What any broker can answer. `max` is the highest version that every release from 3.3 has, and `max28` from 2.8. */
const RELAYED = {
  Metadata: { key: 3, min: 0, max: 12, max28: 11 },
  FindCoordinator: { key: 10, min: 0, max: 4, max28: 3 },
  InitProducerId: { key: 22, min: 0, max: 4, max28: 4 },
  DescribeCluster: { key: 60, min: 0, max: 0, max28: 0 },
} as const;

/** A broker that hangs must not hold up a reply for longer. */
const BROKERS_TOLD_TIMEOUT_MS = 3_000;

export function gatewayDispatch(options: GatewayOptions): Dispatch {
  const { listenerName, isForBrokers, node, dial, acting } = options;
  const protect = withControllerLimit(options.protect);
  const relay = new Relay(listenerName, dial);
  const relayed: Route["serve"] = (body, { peer }) => relay.send(body.buffer, peer, acting());
  const active = (): Leadership => {
    const leadership = acting()?.leadership;
    if (!leadership) throw notController();
    return leadership;
  };
  // The caller's next step goes to a broker, or is to close its sockets, so the brokers should know by then.
  const beforeReply = async (): Promise<void> =>
    acting()
      ?.driver.settled(BROKERS_TOLD_TIMEOUT_MS)
      .catch(() => {});

  const quorum = { status: () => active().quorum.status() };
  const describeQuorum = describeQuorumRoute(quorum, node.nodeId, node.voters, node.listenerName);

  // From brokers that run with zookeeper.metadata.migration.enable. They offer clients only what is advertised here.
  const envelope = envelopeRoute(
    [...ADMIN_APIS.map((api) => api({ active, beforeReply, enveloped: true })), describeQuorum],
    active,
    protect,
  );
  const own = [
    ...[alterPartition, allocateProducerIds].map((api) => api({ active })),
    ...[controlledShutdown, ...ADMIN_APIS].map((api) => api({ active, beforeReply })),
    ...(isForBrokers ? [envelope] : []),
    describeQuorum,
    describeConfigs(node.nodeId, relayed),
    route(ListGroups, () => ({})),
    route(ListTransactions, () => ({})),
    // The Java client takes a reply with no directories for a refusal.
    route(DescribeLogDirs, () => ({ results: [{ logDir: "" }] })),
  ];
  const dispatchUpTo = (highest: "max" | "max28"): Dispatch =>
    dispatcher(
      protect([
        ...own,
        ...Object.values(RELAYED).map((api) => ({
          key: api.key,
          versions: { min: api.min, max: api[highest] },
          serve: relayed,
        })),
      ]),
      () => featuresOf(acting()?.leadership.ledger.released ?? EMPTY_IMAGE),
    );
  const [newer, older] = [dispatchUpTo("max"), dispatchUpTo("max28")];
  // A connection keeps the versions that it was first told of.
  const chosen = new WeakMap<Peer, Dispatch>();
  return (frame, peer) => {
    const image = acting()?.leadership.ledger.working;
    const dispatch = chosen.get(peer) ?? (image && !mayRunOlderThan(image, "3.3") ? newer : older);
    chosen.set(peer, dispatch);
    return dispatch(frame, peer);
  };
}

/** The gateway's own id has no settings, and no broker would answer for it. */
function describeConfigs(nodeId: number, relayed: Route["serve"]): Route {
  const own = route(DescribeConfigs, ({ resources }) => ({
    results: resources.map(({ resourceType, resourceName }) => ({ resourceType, resourceName, errorMessage: null })),
  }));
  return {
    ...own,
    serve(body, call) {
      const peek = new Reader(body.buffer, body.position);
      peek.maxEntries = body.maxEntries;
      const isOwn = readRequest(DescribeConfigs, peek, call.header.apiVersion).resources.every(
        ({ resourceType, resourceName }) => resourceType !== ResourceType.TOPIC && resourceName === String(nodeId),
      );
      return isOwn ? own.serve(body, call) : relayed(body, call);
    },
  };
}
