import { MIGRATION_METRICS } from "../../migration/phases/metrics.ts";
import { BROKER_METRICS, CONTROLLER_METRICS, NODE_METRICS } from "../../src/node/metrics.ts";
import { code, table } from "./markdown.ts";

export const METRICS_BY_SOURCE = {
  "every node": NODE_METRICS,
  controllers: CONTROLLER_METRICS,
  "controllers that have ZooKeeper": MIGRATION_METRICS,
  brokers: BROKER_METRICS,
};

export function metricsReference(): string {
  const rows = Object.entries(METRICS_BY_SOURCE).flatMap(([source, metrics]) =>
    metrics.map(({ name, labelNames, help }) => [code(labelNames ? `${name}{${labelNames}}` : name), source, help]),
  );
  return table(["Metric", "From", "Meaning"], rows);
}
