// The tables of guards, and how a listener's routes are put behind them.
import { isInternalTopic } from "../../metadata/topic-names.ts";
import { HangUp, type Route } from "../../network/dispatch.ts";
import { AclOperation } from "../../protocol/messages/acls.ts";
import { BeginQuorumEpoch } from "../../protocol/messages/begin-quorum-epoch.ts";
import { ControllerRegistration } from "../../protocol/messages/controller-registration.ts";
import { DescribeCluster } from "../../protocol/messages/describe-cluster.ts";
import { DescribeQuorum } from "../../protocol/messages/describe-quorum.ts";
import { EndQuorumEpoch } from "../../protocol/messages/end-quorum-epoch.ts";
import { Fetch } from "../../protocol/messages/fetch.ts";
import { FetchSnapshot } from "../../protocol/messages/fetch-snapshot.ts";
import { Vote } from "../../protocol/messages/vote.ts";
import type { Authorizer } from "../acls/authorizer.ts";
import { QUORUM_USERS_KEY } from "../acls/config.ts";
import { CLUSTER_GUARDS, needs } from "./cluster.ts";
import { GROUP_GUARDS } from "./groups.ts";
import type { Guard, Site } from "./guard.ts";
import { METADATA_GUARDS } from "./metadata.ts";
import { RECORD_GUARDS } from "./records.ts";
import { TOKEN_GUARDS } from "./tokens.ts";
import { createTopicsGuard, TOPIC_GUARDS } from "./topics.ts";
import { TRANSACTION_GUARDS } from "./transactions.ts";

const { ALTER, CLUSTER_ACTION, DESCRIBE } = AclOperation;

/** By API key. */
export type Guards = ReadonlyMap<number, Guard>;

const RAFT_GUARDS = [
  needs(CLUSTER_ACTION, Vote),
  needs(CLUSTER_ACTION, BeginQuorumEpoch),
  needs(CLUSTER_ACTION, EndQuorumEpoch),
  needs(CLUSTER_ACTION, Fetch),
  needs(CLUSTER_ACTION, FetchSnapshot),
  needs(CLUSTER_ACTION, ControllerRegistration),
  needs(DESCRIBE, DescribeQuorum),
];

/** For a broker's listeners, and any other that clients take for one. */
export const BROKER_GUARDS: Guards = byKey([
  ...RECORD_GUARDS,
  ...METADATA_GUARDS,
  ...GROUP_GUARDS,
  ...TRANSACTION_GUARDS,
  ...TOPIC_GUARDS,
  ...CLUSTER_GUARDS,
  ...TOKEN_GUARDS,
]);

export const CONTROLLER_GUARDS: Guards = byKey([
  ...BROKER_GUARDS.values(),
  ...RAFT_GUARDS,
  needs(ALTER, DescribeCluster),
  // A broker in ZooKeeper mode needs no ACL to create these, so one that is upgraded may have none.
  createTopicsGuard((caller, name) => isInternalTopic(name) && caller.hasOnCluster(CLUSTER_ACTION)),
]);

function byKey(guards: readonly Guard[]): Guards {
  return new Map(guards.map((each) => [each.api.key, each]));
}

export interface Guarding extends Omit<Site, "callerOf"> {
  /** Without one, the routes are served as they are. */
  readonly authorizer: Authorizer | undefined;
  readonly guards: Guards;
}

/** An API that has no guard is served to super users only, and so is every API until the ACLs are known. */
export function guarded(routes: readonly Route[], { authorizer, guards, ...rest }: Guarding): Route[] {
  if (!authorizer) return [...routes];
  const site: Site = { ...rest, callerOf: ({ peer }) => authorizer.callerOf(peer) };
  return routes.map((route) => {
    const guard = guards.get(route.key);
    const judged = guard?.protect(route, site);
    const isRaft = guard !== undefined && RAFT_GUARDS.includes(guard);
    const api = guard?.api.name ?? `API ${route.key}`;
    return {
      ...route,
      serve(body, call) {
        const caller = site.callerOf(call);
        if (caller.isSuperUser || (isRaft && caller.isQuorumUser)) return route.serve(body, call);
        if (judged && caller.isJudgeable) return judged.serve(body, call);
        const reason = judged ? "the cluster's ACLs are not loaded yet" : "no ACL can allow this API";
        const hint = isRaft ? `If this is another controller, add its principal to ${QUORUM_USERS_KEY}.` : undefined;
        caller.logDenial({ api, ...(hint && { hint }) }, `serving super users only: ${reason}`);
        return Promise.reject(new HangUp(`only super users are served, since ${reason}`));
      },
    };
  });
}
