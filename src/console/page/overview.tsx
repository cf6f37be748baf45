// One glance: where the migration stands, whether it is safe, and what to do next.
import type { JSX } from "preact";
import type { NodeView } from "../views.ts";
import { Actions } from "./actions.tsx";
import { rpc } from "./calls.ts";
import type { CheckTasks } from "./checks.tsx";
import { useLive } from "./hooks.ts";
import { LagChart } from "./lag-chart.tsx";
import { Brokers, Quorum } from "./nodes.tsx";
import { Alert, Badge, Card, count, number, Prose, type Tone } from "./parts.tsx";
import { holdsPartitions, PHASE_MEANINGS, phaseOf, type Status, verdictOf } from "./status.ts";

const WAY_ACROSS = ["zookeeper", "importing", "bridged", "upgraded", "finalized"];
const WAY_BACK = ["rolling-back", "zookeeper"];

interface Props {
  readonly node: NodeView;
  readonly status: Status | undefined;
  /** False while the last attempt to ask has failed. */
  readonly isCurrent: boolean;
  readonly checks: CheckTasks;
}

export function Overview({ node, status, isCurrent, checks }: Props): JSX.Element {
  const quorum = useLive((signal) => rpc("ClusterService", "DescribeQuorum", {}, signal)).value;
  const phase = status && isCurrent ? phaseOf(status) : node.phase;
  const verdict = status && isCurrent ? verdictOf(status, node, quorum) : ({ tone: "plain", text: "Unknown" } as const);
  return (
    <>
      <Card title="Migration" aside={<Badge tone={verdict.tone}>{verdict.text}</Badge>}>
        <Phases current={phase} />
        <p class="quiet">{PHASE_MEANINGS[phase]}</p>
        {status && (
          <div class={isCurrent ? undefined : "stale"}>
            <Advice status={status} />
            <Actions status={status} isCurrent={isCurrent} preflight={checks.preflight} />
          </div>
        )}
      </Card>
      {status && (
        <div class={isCurrent ? "grid" : "grid stale"}>
          <Figures node={node} status={status} />
          <Brokers status={status} />
          <Quorum quorum={quorum} />
        </div>
      )}
      {phase !== "finalized" && <LagChart samples={node.lag} nowMs={node.wallMs} />}
    </>
  );
}

function Phases({ current }: { readonly current: string }): JSX.Element {
  const trail = current === "rolling-back" ? WAY_BACK : WAY_ACROSS;
  return (
    <ol class="phases" aria-label="Phases">
      {trail.map((phase, index) => (
        <li
          key={phase}
          class={index < trail.indexOf(current) ? "done" : undefined}
          aria-current={phase === current ? "step" : undefined}
        >
          {phase}
        </li>
      ))}
    </ol>
  );
}

function Advice({ status }: { readonly status: Status }): JSX.Element {
  const { notice, activity, feedProblem, next, canUpgradeBrokers, targets, closedTargets } = status;
  const isUpgrading = canUpgradeBrokers && status.phase === "PHASE_BRIDGED";
  return (
    <>
      {notice && <Alert problem={{ message: notice, fix: "" }} />}
      {feedProblem && <Alert tone="warning" problem={{ message: "The Redis feed is behind.", fix: feedProblem }} />}
      <div class="next" aria-live="polite">
        <h3>Next step</h3>
        <p>
          <Prose text={next} />
        </p>
        {isUpgrading && <p class="quiet">{[`Open targets: ${targets.join(", ")}.`, ...closedTargets].join(" ")}</p>}
      </div>
      {activity && <p class="quiet">{activity}</p>}
    </>
  );
}

function Figures({ node, status }: Pick<Props, "node"> & { readonly status: Status }): JSX.Element {
  const unless = (amount: number | string, tone: Tone): Tone => (Number(amount) > 0 ? tone : "plain");
  const isBridging = status.phase !== "PHASE_FINALIZED";
  const isOpen = status.canRollBack || status.phase === "PHASE_ZOOKEEPER";
  const figures: (readonly [label: string, value: string, tone: Tone])[] = [
    ["Way back", isOpen ? "Open" : "Closed", isOpen ? "good" : "plain"],
  ];
  if (isBridging) {
    figures.push(
      ["Mirror lag", count(status.mirrorLag, "record"), unless(status.mirrorLag, "warning")],
      ["Direct writes to ZooKeeper", number(status.directWrites), "plain"],
    );
  }
  if (holdsPartitions(status)) {
    figures.push(
      ["Partitions", number(node.partitionCount), "plain"],
      ["Under-replicated", number(node.underReplicatedPartitions), unless(node.underReplicatedPartitions, "warning")],
      ["Offline", number(node.offlinePartitions), unless(node.offlinePartitions, "bad")],
    );
  }
  return (
    <dl class="figures">
      {figures.map(([label, value, tone]) => (
        <div key={label} class={`card ${tone}`}>
          <dt>{label}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
