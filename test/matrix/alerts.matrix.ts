// Prometheus's own tool judges the alert rules, and the metrics that they read.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { parse, stringify } from "yaml";
import { Workspace } from "../../migration/rehearsal/workspace.ts";
import { packagePath } from "../../src/base/package.ts";
import { http } from "../support/http.ts";
import { PontoonCluster } from "../support/pontoon-cluster.ts";
import { requireProgram } from "../support/programs.ts";

const RULES = packagePath("deploy", "alerts.yml");

/** One sample each 15 s, for 20 minutes. */
const steady = (value: number) => `${value}+0x80`;
const RISING = "0+1x80";

const HEALTHY = {
  up: steady(1),
  pontoon_ready: steady(1),
  pontoon_controller_active: steady(1),
  pontoon_controller_metadata_offset: steady(500),
  pontoon_quorum_epoch: steady(2),
  'pontoon_quorum_voter_silence_seconds{voter="3001"}': steady(0.4),
  'pontoon_broker_up{broker="1",kind="legacy"}': steady(1),
  'pontoon_migration_phase{phase="importing"}': steady(0),
  'pontoon_migration_phase{phase="upgraded"}': steady(0),
  'pontoon_limited_connections_total{listener="PLAINTEXT"}': steady(3),
  pontoon_zookeeper_connected: steady(1),
  pontoon_direct_writes_total: RISING,
  pontoon_mirror_lag_records: steady(0),
  pontoon_migration_notice: steady(0),
  pontoon_migration_troubled_brokers: steady(0),
  pontoon_offline_partitions: steady(0),
  pontoon_under_replicated_partitions: steady(0),
  pontoon_broker_offline_log_directories: steady(0),
  pontoon_feed_failing: steady(0),
};

/** What differs from a healthy node, and the one alert that must then fire. */
const TROUBLES: [alert: string | undefined, series: object][] = [
  [undefined, {}],
  [undefined, { pontoon_mirror_lag_records: steady(5), pontoon_controller_metadata_offset: RISING }],
  ["PontoonMigrationNeedsAttention", { pontoon_migration_notice: steady(1) }],
  ["PontoonMirrorStuck", { pontoon_mirror_lag_records: steady(5) }],
  ["PontoonZooKeeperUnreachable", { pontoon_zookeeper_connected: steady(0) }],
  ["PontoonLegacyBrokerInTrouble", { pontoon_migration_troubled_brokers: steady(1) }],
  ["PontoonDirectWritesAfterUpgrade", { 'pontoon_migration_phase{phase="upgraded"}': steady(1) }],
  ["PontoonImportTakesLong", { 'pontoon_migration_phase{phase="importing"}': steady(1) }],
  ["PontoonNoActiveController", { pontoon_controller_active: steady(0) }],
  ["PontoonNoActiveController", { pontoon_controller_active: "1 stale" }],
  ["PontoonNodeNotReady", { up: steady(0) }],
  ["PontoonNodeNotReady", { pontoon_ready: steady(0) }],
  ["PontoonVoterSilent", { 'pontoon_quorum_voter_silence_seconds{voter="3001"}': "0+15x80" }],
  ["PontoonFrequentElections", { pontoon_quorum_epoch: RISING }],
  ["PontoonOfflinePartitions", { pontoon_offline_partitions: steady(2) }],
  ["PontoonUnderReplicatedPartitions", { pontoon_under_replicated_partitions: steady(2) }],
  ["PontoonBrokerDown", { 'pontoon_broker_up{broker="1",kind="legacy"}': steady(0) }],
  ["PontoonLogDirectoryOffline", { pontoon_broker_offline_log_directories: steady(1) }],
  ["PontoonConnectionsLimited", { 'pontoon_limited_connections_total{listener="PLAINTEXT"}': RISING }],
  ["PontoonFeedFailing", { pontoon_feed_failing: steady(1) }],
];

function scraped(series: string) {
  const [name, labels = "}"] = series.split("{");
  return `${name}{job="pontoon",instance="c1",${labels}`;
}

describe("promtool", () => {
  let program: string;
  before(function () {
    program = requireProgram(this, "promtool", "prometheus");
  });

  function promtool(args: string[], input = "") {
    const { status, stdout, stderr } = spawnSync(program, args, { input, encoding: "utf8" });
    assert.equal(status, 0, stdout + stderr);
  }

  it("accepts the alert rules", () => promtool(["check", "rules", "--lint-fatal", RULES]));

  it("sees each alert fire for its trouble alone, and none on a healthy node", async () => {
    const alerts = parse(readFileSync(RULES, "utf8")).groups.flatMap(({ rules }) => rules.map(({ alert }) => alert));
    assert.deepEqual(new Set(TROUBLES.flatMap(([alert]) => alert ?? [])), new Set(alerts));
    const tests = TROUBLES.map(([alert, changed]) => ({
      interval: "15s",
      input_series: Object.entries({ ...HEALTHY, ...changed }).map(([name, values]) => ({
        series: scraped(name),
        values,
      })),
      promql_expr_test: [
        {
          expr: 'count by (alertname) (ALERTS{alertstate="firing"})',
          eval_time: "20m",
          exp_samples: alert ? [{ labels: `{alertname="${alert}"}`, value: 1 }] : [],
        },
      ],
    }));
    const workspace = new Workspace();
    try {
      promtool(["test", "rules", workspace.write("tests.yml", stringify({ rule_files: [RULES], tests }))]);
    } finally {
      await workspace.close();
    }
  });

  it("accepts what a node reports under Pontoon's own names", async () => {
    const cluster = await PontoonCluster.start({ controllers: "combined" });
    try {
      const { body } = await http(`${cluster.broker(1).httpUrl}/metrics`);
      // Three of prom-client's own gauges end in _total, which the linter dislikes.
      const ours = body.match(/^(# \w+ )?pontoon_.*\n/gm);
      assert.ok(ours.length > 30);
      promtool(["check", "metrics"], ours.join(""));
    } finally {
      await cluster.close();
    }
  });
});
