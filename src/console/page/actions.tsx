// Start, roll back and finalize. The guards are the controller's, so a button only saves a call that would be refused.
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { PreflightReport__Output as PreflightReport } from "../../../generated/pontoon/v1/PreflightReport.ts";
import { CallFailed, rpc } from "./calls.ts";
import type { CheckTasks } from "./checks.tsx";
import { Confirmation } from "./confirmation.tsx";
import { useTask } from "./hooks.ts";
import { Alert } from "./parts.tsx";
import type { Status } from "./status.ts";

interface Action {
  readonly label: string;
  readonly kind: "primary" | "secondary" | "danger";
  isOffered(status: Status): boolean;
  isAllowed(status: Status): boolean;
  /** Runs before the question, and gives what the operator should know of besides. */
  warnings?(status: Status, preflight: CheckTasks["preflight"]): Promise<string[]>;
  consequences(status: Status): string[];
  readonly word?: string;
  perform(preflight: CheckTasks["preflight"]): Promise<unknown>;
}

const ACTIONS: readonly Action[] = [
  {
    label: "Start the migration",
    kind: "primary",
    isOffered: ({ phase }) => phase === "PHASE_ZOOKEEPER" || phase === "PHASE_ROLLING_BACK",
    isAllowed: () => true,
    consequences: ({ clusterId, phase }) => [
      phase === "PHASE_ROLLING_BACK"
        ? `The rollback of cluster ${clusterId} is called off, and Pontoon stays its controller.`
        : `Preflight has passed. Pontoon becomes the controller of cluster ${clusterId}.`,
      "No broker restarts, and ZooKeeper is kept up to date.",
      "You can roll back until you finalize.",
    ],
    async warnings({ phase }, preflight) {
      if (phase !== "PHASE_ZOOKEEPER") return [];
      const { findings } = await requirePassed(await rpc("MigrationService", "Preflight", {}), preflight);
      return findings.filter(({ level }) => level === "FINDING_LEVEL_WARNING").map(({ saw }) => `Warning: ${saw}`);
    },
    perform: async (preflight) => requirePassed(await rpc("MigrationService", "StartMigration", {}), preflight),
  },
  {
    label: "Roll back",
    kind: "secondary",
    isOffered: ({ phase }) => !["PHASE_ZOOKEEPER", "PHASE_ROLLING_BACK", "PHASE_FINALIZED"].includes(phase),
    isAllowed: ({ canRollBack }) => canRollBack,
    consequences({ clusterId, brokers }) {
      const ids = brokers.filter(({ kind }) => kind !== "BROKER_KIND_LEGACY").map(({ id }) => id);
      return [
        `Pontoon hands cluster ${clusterId} back to a ZooKeeper controller.`,
        ids.length > 0
          ? `First it waits for you to swap back broker(s) ${ids.join(", ")}, with \`pontoon migrate broker --to zookeeper\`.`
          : "No broker restarts.",
      ];
    },
    perform: () => rpc("MigrationService", "RollbackMigration", {}),
  },
  {
    label: "Finalize",
    kind: "danger",
    isOffered: ({ phase }) => phase === "PHASE_BRIDGED" || phase === "PHASE_UPGRADED",
    isAllowed: ({ canFinalize }) => canFinalize,
    consequences: ({ clusterId }) => [
      `Cluster ${clusterId} leaves ZooKeeper for good. This cannot be undone.`,
      "ZooKeeper is no longer updated, so tools that read it see stale data.",
      "There is no rollback, and no broker can run in ZooKeeper mode again.",
      "First the active controller saves the ZooKeeper tree in its data directory.",
    ],
    word: "finalize",
    perform: () => rpc("MigrationService", "FinalizeMigration", {}),
  },
];

/** The report is left where the Checks view shows it. */
async function requirePassed(
  { report }: { report: PreflightReport | null },
  preflight: CheckTasks["preflight"],
): Promise<PreflightReport> {
  if (report?.findings.length) await preflight.run(async () => report);
  if (report?.passed) return report;
  throw new CallFailed({ message: "Preflight failed, so nothing was changed.", fix: "See the findings under Checks." });
}

interface Question {
  readonly action: Action;
  readonly lines: readonly string[];
}

interface Props {
  readonly status: Status;
  readonly isCurrent: boolean;
  readonly preflight: CheckTasks["preflight"];
}

export function Actions({ status, isCurrent, preflight }: Props): JSX.Element {
  const [asking, setAsking] = useState<Question>();
  const task = useTask<unknown>();
  const ask = async (action: Action): Promise<void> => {
    const warnings = (await action.warnings?.(status, preflight)) ?? [];
    setAsking({ action, lines: [...action.consequences(status), ...warnings] });
  };
  const answer = (isConfirmed: boolean): void => {
    setAsking(undefined);
    if (asking && isConfirmed) void task.run(() => asking.action.perform(preflight));
  };
  return (
    <>
      <Alert problem={task.problem} />
      <div class="buttons">
        {ACTIONS.filter((action) => action.isOffered(status)).map((action) => (
          <button
            key={action.label}
            type="button"
            class={action.kind}
            disabled={!isCurrent || !action.isAllowed(status)}
            aria-disabled={task.isRunning}
            onClick={() => task.isRunning || task.run(() => ask(action))}
          >
            {action.label}…
          </button>
        ))}
        {task.isRunning && <output class="quiet">Waiting for the controller…</output>}
      </div>
      {asking && <Confirmation {...asking.action} lines={asking.lines} onAnswer={answer} />}
    </>
  );
}
