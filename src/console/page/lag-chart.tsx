import type { JSX } from "preact";
import type { LagSample } from "../views.ts";
import { Card, count, number, timeOfDay } from "./parts.tsx";

const MIN_SPAN_MS = 60_000;
const MIN_TOP_RECORDS = 10;

interface Props {
  readonly samples: readonly LagSample[];
  readonly nowMs: number;
}

export function LagChart({ samples, nowMs }: Props): JSX.Element {
  const fromMs = Math.min(samples[0]?.wallMs ?? nowMs, nowMs - MIN_SPAN_MS);
  const peak = Math.max(0, ...samples.map(({ records }) => records));
  const top = roundUp(Math.max(peak, MIN_TOP_RECORDS));
  const x = (wallMs: number): number => (100 * (wallMs - fromMs)) / (nowMs - fromMs);
  const line = samples.map(({ wallMs, records }) => `${x(wallMs)},${100 - (100 * records) / top}`).join(" ");
  const area = `${x(samples[0]?.wallMs ?? nowMs)},100 ${line} ${x(samples.at(-1)?.wallMs ?? nowMs)},100`;
  const summary = `${peak > 0 ? `At most ${count(peak, "record")}` : "Nothing has"} waited for ZooKeeper`;
  return (
    <Card title="Mirror lag" aside={<span class="quiet">{summary}</span>}>
      <div class="chart quiet">
        <div class="scale">
          <span>{number(top)}</span>
          <span>0</span>
        </div>
        <svg viewBox="0 0 100 100" preserveAspectRatio="none" role="img" aria-label={summary}>
          <polygon points={area} />
          <polyline points={line} />
        </svg>
        <div class="times">
          <span>{timeOfDay(fromMs)}</span>
          <span>{timeOfDay(nowMs)}</span>
        </div>
      </div>
    </Card>
  );
}

/** To one significant digit. */
function roundUp(value: number): number {
  const unit = 10 ** Math.floor(Math.log10(value));
  return Math.ceil(value / unit) * unit;
}
