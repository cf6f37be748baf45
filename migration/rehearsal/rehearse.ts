import { delay, systemClock } from "../../src/base/clock.ts";
import { OperatorError } from "../../src/base/errors.ts";
import { PONTOON_TARGET } from "../legacy/targets.ts";
import { KEEP_LOGS } from "./child.ts";
import { KafkaCluster } from "./cluster.ts";
import { type DenialReport, DeniedClient } from "./denied-client.ts";
import { type FaultReport, type FaultRequest, FaultyRehearsal } from "./faults/rehearsal.ts";
import { JavaException } from "./java-program.ts";
import { type LatencyPoint, latencyPoints } from "./latency.ts";
import { type LeaveReport, migrateAndLeave } from "./leave.ts";
import {
  canResolve,
  compareVersions,
  isCached,
  type KafkaRelease,
  LEGACY_VERSION,
  oldestOf,
  type ReleaseChoice,
  resolveRelease,
  resolveZooKeeper,
  zooKeeperVersionIn,
} from "./release.ts";
import { planReleases, type ReleaseRequest } from "./release-plan.ts";
import { migrate, type Route } from "./script.ts";
import { ClusterSecurity } from "./security.ts";
import { clusterOptionsOf, type Shape } from "./shapes.ts";
import { type StepReport, Steps } from "./steps.ts";
import { requireJava } from "./toolchain.ts";
import { Traffic } from "./traffic.ts";
import type { TrafficReport } from "./verdict.ts";
import { Workspace } from "./workspace.ts";

/** After a failed step the cluster may be down, so the records are read back only if that is quick. */
const SALVAGE_TIMEOUT_MS = 15_000;
/** Older admin clients lack calls that the rehearsal makes. */
const OLDEST_ADMIN_VERSION = "3.3";
/** The names of the traffic's other topics, groups and transactions begin with it. */
const TOPIC = "traffic";

export interface RehearsalRequest extends ReleaseRequest, FaultRequest {
  /** Goes back to plain ZooKeeper mode, and across again, before it finalizes. */
  readonly rollback?: boolean;
}

export interface RehearsalOptions {
  /** Leaves the folder with the logs and data. */
  readonly keep: boolean;
  /** Takes each line of progress. */
  readonly say: (line: string) => void;
  readonly onStepEnd?: (step: StepReport) => void;
}

export interface RehearsalReport {
  /** Every step passed, the traffic is intact, and any denied client stayed denied. */
  readonly passed: boolean;
  /** A release, or several with commas between them. */
  readonly from: string;
  /** ZooKeeper's release. */
  readonly zookeeper: string;
  readonly shapes: readonly Shape[];
  /** A release, or `pontoon`. */
  readonly to: string;
  /** Up to the first that failed. */
  readonly steps: readonly StepReport[];
  /** The most that any broker had. */
  readonly restartsPerBroker: number;
  /** Null if the records could not be read back. */
  readonly traffic: TrafficReport | null;
  /** Null unless the cluster was secured, and the rehearsal reached its end. */
  readonly denied: DenialReport | null;
  /** Null unless faults were asked for. */
  readonly faults: FaultReport | null;
  /** Null unless it was asked to leave, and did. */
  readonly leave: LeaveReport | null;
  /** In ISO 8601. */
  readonly beganAt: string;
  readonly latencies: readonly LatencyPoint[];
  /** Why the last step failed, if it did. */
  readonly failure: { readonly message: string; readonly fix: string } | null;
}

/** Rejects if it cannot begin. From its first step on, what goes wrong is in the report. */
export async function rehearse(
  request: RehearsalRequest,
  { keep, say, onStepEnd }: RehearsalOptions,
): Promise<RehearsalReport> {
  const plan = planReleases(request);
  requireJava();
  const from: KafkaRelease[] = [];
  for (const choice of plan.from) from.push(await fetchRelease(choice, say));
  const zookeeper = request.zookeeperRelease ? await resolveZooKeeper(request.zookeeperRelease) : oldestOf(from);
  const to = plan.to === PONTOON_TARGET ? undefined : await fetchRelease(plan.to, say);
  const leaveTo = plan.leaveTo === undefined ? undefined : await fetchRelease(plan.leaveTo, say);
  const hasAdminCalls = ({ version }: KafkaRelease): boolean => compareVersions(version, OLDEST_ADMIN_VERSION) >= 0;
  const adminRelease = to ?? from.find(hasAdminCalls) ?? (await fetchRelease(LEGACY_VERSION, say));
  const route = {
    from,
    to,
    leaveTo,
    zookeeper,
    adminRelease,
    shapes: request.shape ?? [],
    rollback: request.rollback ?? false,
  };
  return Workspace.use({ keep }, (workspace) => {
    if (keep) say(`Logs and data are kept in ${workspace.dir}`);
    const faulty = request.faults ? new FaultyRehearsal(request, say) : undefined;
    const steps = new Steps(workspace, say, onStepEnd);
    return perform(workspace, steps, route, request.secure ?? false, faulty).finally(() => faulty?.close());
  });
}

export function fetchRelease(choice: ReleaseChoice, say: RehearsalOptions["say"]): Promise<KafkaRelease> {
  if (typeof choice === "string" && !isCached(choice) && canResolve(choice)) {
    say(`Fetching Kafka ${choice} through Maven; this happens only once ...`);
  }
  return resolveRelease(choice);
}

async function perform(
  workspace: Workspace,
  steps: Steps,
  route: Route,
  isSecure: boolean,
  faulty?: FaultyRehearsal,
): Promise<RehearsalReport> {
  const { to, leaveTo, zookeeper, adminRelease, shapes } = route;
  const from = route.from.map(({ version }) => version).join();
  let cluster: KafkaCluster | undefined;
  let flowing: Traffic | undefined;
  let traffic: TrafficReport | null = null;
  let denied: DenialReport | null = null;
  let leave: LeaveReport | null = null;
  let failure: RehearsalReport["failure"] = null;
  try {
    const properties = {
      // It is 0 in the config that Kafka ships, too.
      "group.initial.rebalance.delay.ms": "0",
      "transaction.state.log.num.partitions": "3",
    };
    const security = isSecure ? new ClusterSecurity(workspace) : undefined;
    const options = {
      security,
      ...clusterOptionsOf(shapes),
      release: route.from,
      zookeeperRelease: zookeeper,
      adminRelease,
      properties,
      ...faulty?.clusterOptions(properties),
    };
    const started = await steps.run(
      `Start ZooKeeper and 3 Kafka ${from} brokers${isSecure ? ", all secured" : ""}`,
      () => KafkaCluster.start(workspace, options),
    );
    cluster = started;
    const outsider = security && (await steps.run("Create ACLs", () => DeniedClient.prepare(started, security, TOPIC)));
    const clients = await steps.run("Start a producer and a consumer", () =>
      Traffic.start(started, {
        ...faulty?.trafficOptions,
        topic: TOPIC,
        transactions: true,
        clientProperties: security?.clientProperties("app"),
      }),
    );
    flowing = clients;
    await outsider?.start(TOPIC);
    steps.traffic = clients;
    if (leaveTo) leave = await migrateAndLeave(steps, started, route, leaveTo);
    else await (faulty ? faulty.migrate(steps, started, route) : migrate(steps, started, route));
    steps.traffic = undefined;
    traffic = await steps.run("Read every record back", () => clients.finish());
    if (outsider) denied = await steps.run("Count the denied client's attempts", () => outsider.finish());
  } catch (error) {
    failure = explain(error);
    if (steps.traffic) traffic = await salvage(steps.traffic);
  }
  return {
    passed: failure === null && traffic?.intact === true && (denied?.held ?? true),
    from,
    zookeeper: zooKeeperVersionIn(zookeeper),
    shapes,
    to: (leaveTo ?? to)?.version ?? PONTOON_TARGET,
    steps: steps.reports,
    restartsPerBroker: Math.max(0, ...(cluster?.brokers.map((broker) => broker.restarts) ?? [])),
    traffic,
    denied,
    faults: faulty?.report ?? null,
    leave,
    beganAt: new Date(steps.beganWallMs).toISOString(),
    latencies: latencyPoints(flowing?.sends ?? [], steps.beganWallMs),
    failure,
  };
}

export function explain(error: unknown): RehearsalReport["failure"] {
  if (error instanceof OperatorError) return { message: error.message, fix: error.fix };
  if (error instanceof JavaException) return { message: `Kafka's client failed with ${error}`, fix: KEEP_LOGS };
  throw error;
}

async function salvage(traffic: Traffic): Promise<TrafficReport | null> {
  const done = new AbortController();
  const timeout = delay(systemClock, SALVAGE_TIMEOUT_MS, done.signal).then(() => null);
  return Promise.race([traffic.finish().catch(() => null), timeout]).finally(() => done.abort());
}
