// The body of /metrics. It is loaded at the first scrape, so a node that nobody watches pays nothing for it.
import { Counter, collectDefaultMetrics, Gauge, Registry } from "prom-client";
import type { Metric, Sample } from "../base/metrics.ts";

export const CONTENT_TYPE = Registry.PROMETHEUS_CONTENT_TYPE;

const ofProcess = new Registry();
collectDefaultMetrics({ register: ofProcess });

export async function exposition(metrics: readonly Metric[]): Promise<string> {
  const ofNode = new Registry();
  for (const { name, help, labelNames = [], read } of metrics) {
    const reading = await read();
    if (reading === undefined) continue;
    const samples: readonly Sample[] = typeof reading === "number" ? [{ labels: {}, value: reading }] : reading;
    const options = { name, help, labelNames, registers: [ofNode] };
    const series = name.endsWith("_total") ? new Counter(options) : new Gauge(options);
    for (const { labels, value } of samples) series.inc(labels, value);
  }
  return Registry.merge([ofNode, ofProcess]).metrics();
}
