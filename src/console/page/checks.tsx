// Preflight and verify. Each reads all of ZooKeeper, so each runs only when asked.
import type { ComponentChildren, JSX } from "preact";
import type { PreflightReport__Output as PreflightReport } from "../../../generated/pontoon/v1/PreflightReport.ts";
import type { VerifyReport__Output as VerifyReport } from "../../../generated/pontoon/v1/VerifyReport.ts";
import { rpc } from "./calls.ts";
import { type Task, useTask } from "./hooks.ts";
import { Alert, Badge, Card, count, Prose, Table, type Tone, timeOfDay } from "./parts.tsx";

export interface CheckTasks {
  readonly preflight: Task<PreflightReport | null>;
  readonly verify: Task<VerifyReport | null>;
}

/** Kept above the views, so that a result outlasts a change of view. */
export function useChecks(): CheckTasks {
  return { preflight: useTask(), verify: useTask() };
}

/** Worst first. */
const LEVELS: readonly (readonly [level: string, label: string, tone: Tone])[] = [
  ["FINDING_LEVEL_ERROR", "Error", "bad"],
  ["FINDING_LEVEL_WARNING", "Warning", "warning"],
  ["FINDING_LEVEL_OK", "OK", "good"],
];

export function Checks({ checks: { preflight, verify } }: { readonly checks: CheckTasks }): JSX.Element {
  return (
    <>
      <Check
        title="Preflight"
        purpose="Looks for anything that would stop the migration. It changes nothing."
        task={preflight}
        work={async () => (await rpc("MigrationService", "Preflight", {})).report}
      >
        {preflight.value && <Findings report={preflight.value} />}
      </Check>
      <Check
        title="Verify"
        purpose="Compares ZooKeeper, the metadata log and what each broker says."
        task={verify}
        work={async () => (await rpc("MigrationService", "Verify", {})).report}
      >
        {verify.value && <Differences report={verify.value} />}
      </Check>
    </>
  );
}

interface CheckProps<Report> {
  readonly title: string;
  readonly purpose: string;
  readonly task: Task<Report | null>;
  work(): Promise<Report | null>;
  readonly children: ComponentChildren;
}

function Check<Report extends { passed: boolean }>({
  title,
  purpose,
  task,
  work,
  children,
}: CheckProps<Report>): JSX.Element {
  const { value, endedAt, isRunning } = task;
  const outcome = value && endedAt && (
    <Badge
      tone={value.passed ? "good" : "bad"}
    >{`${value.passed ? "Passed" : "Failed"} at ${timeOfDay(endedAt)}`}</Badge>
  );
  return (
    <Card title={title} aside={<output>{isRunning ? "Running…" : outcome}</output>}>
      <div class="buttons">
        <button type="button" aria-disabled={isRunning} onClick={() => isRunning || task.run(work)}>
          Run {title.toLowerCase()}
        </button>
        <span class="quiet">{purpose}</span>
      </div>
      <Alert problem={task.problem} />
      {children}
    </Card>
  );
}

function Findings({ report: { findings, targets } }: { readonly report: PreflightReport }): JSX.Element {
  const rows = LEVELS.flatMap(([level, label, tone]) =>
    findings
      .filter((finding) => finding.level === level)
      .map(({ check, saw, wanted, fix }, index) => ({
        key: `${level} ${index}`,
        cells: [
          <Badge key="level" tone={tone}>
            {label}
          </Badge>,
          check,
          <div key="finding">
            <Prose text={saw} />
            {wanted && <Labelled label="Wanted" text={wanted} />}
            {fix && <Labelled label="Fix" text={fix} />}
          </div>,
        ],
      })),
  );
  return (
    <>
      <Table headings={["Level", "Check", "Finding"]} rows={rows} empty="No findings." />
      <p>Brokers can be restarted as: {targets.join(", ") || "nothing yet"}.</p>
    </>
  );
}

function Labelled({ label, text }: { readonly label: string; readonly text: string }): JSX.Element {
  return (
    <div>
      <strong>{label}:</strong> <Prose text={text} />
    </div>
  );
}

function Differences({ report }: { readonly report: VerifyReport }): JSX.Element {
  const { differences, differenceCount, topicsCompared, partitionsCompared } = report;
  const rows = differences.map(({ path, inZookeeper, inLog, node }, key) => ({
    key,
    cells: [path, inLog, node ? `Node ${node.id}: ${node.says}` : `ZooKeeper: ${inZookeeper}`],
  }));
  const cut = Number(differenceCount) > differences.length ? ` The first ${differences.length} are listed.` : "";
  return (
    <>
      <p>{`Compared ${count(topicsCompared, "topic")} and ${count(partitionsCompared, "partition")}: ${count(differenceCount, "difference")}.${cut}`}</p>
      {rows.length > 0 && <Table headings={["Path", "In the log", "Elsewhere"]} rows={rows} empty="" />}
    </>
  );
}
