// What a controller reports of the migration to Prometheus.
import type { MetricDefinition } from "../../src/base/metrics.ts";
import type { Ledger } from "../../src/metadata/ledger.ts";
import type { PluginHost } from "../../src/node/plugin.ts";
import { PHASES } from "../mirror/phase.ts";
import { phaseOf } from "../mirror/state.ts";
import type { MigrationStatus } from "./migration.ts";
import type { Sessions } from "./sessions.ts";
import { migrationStatus } from "./status.ts";
import type { Term } from "./term.ts";

interface Source {
  readonly host: PluginHost;
  readonly ledger: Ledger;
  readonly sessions: Sessions;
  /** Undefined on a standby. */
  readonly term: () => Term | undefined;
}

function ofStatus(read: (status: MigrationStatus) => number): MetricDefinition<Source>["read"] {
  return (source) => {
    const term = source.term();
    return term && read(migrationStatus(source.host, term));
  };
}

export const MIGRATION_METRICS: readonly MetricDefinition<Source>[] = [
  {
    name: "pontoon_migration_phase",
    help: "1 for the current phase, 0 for the others.",
    labelNames: ["phase"],
    read: ({ ledger }) =>
      PHASES.map((phase) => ({ labels: { phase }, value: Number(phase === phaseOf(ledger.committed)) })),
  },
  {
    name: "pontoon_zookeeper_connected",
    help: "1 while this controller has a session. Absent once finalized.",
    read: ({ ledger, sessions }) =>
      phaseOf(ledger.committed) === "finalized" ? undefined : Number(Boolean(sessions.connected)),
  },
  {
    name: "pontoon_mirror_lag_records",
    help: "Committed records that ZooKeeper does not hold yet. Active controller only.",
    read: ofStatus(({ mirrorLag }) => mirrorLag),
  },
  {
    name: "pontoon_direct_writes_total",
    help: "Changes that others wrote to ZooKeeper, adopted since this controller became active.",
    read: ofStatus(({ directWrites }) => directWrites),
  },
  {
    name: "pontoon_migration_troubled_brokers",
    help: "Running legacy brokers that the controller cannot work with. Active controller only.",
    read: ofStatus(({ brokers }) => brokers.filter(({ alive, problem }) => alive && problem).length),
  },
  {
    name: "pontoon_migration_notice",
    help: "1 while the status has a notice: the bridge has stopped, or stood down unasked. Active controller only.",
    read: ofStatus(({ notice }) => Number(notice !== "")),
  },
];
