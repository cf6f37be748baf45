// The report of a rehearsal as one HTML page, with no script and nothing to load.
import { accessSync, constants, existsSync, statSync, writeFileSync } from "node:fs";
import { availableParallelism, cpus } from "node:os";
import { dirname } from "node:path";
import type { RehearsalReport } from "../migration/rehearsal/rehearse.ts";
import { messageOf, OperatorError } from "../src/base/errors.ts";
import { FAULT_HEADINGS, faultCells, figureRows, STEP_HEADINGS, stepCells, verdictOf } from "./rehearse-summary.ts";

const STYLE = `
:root { color-scheme: light dark; --line: #8885; --accent: light-dark(#0b62c4, #6cb2ff); }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem; }
h1 { font-size: 1.4rem; padding-left: .75rem; border-left: .35rem solid #1a8a4a; }
h1.failed { border-color: #d33; }
h2 { font-size: 1.1rem; margin-top: 2rem; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { text-align: left; padding: .25rem 1.5rem .25rem 0; border-bottom: 1px solid var(--line); }
pre { white-space: pre-wrap; }
svg { width: 100%; font-size: 12px; fill: currentColor; }
svg line { stroke: var(--line); }
svg rect { fill: transparent; }
svg rect.odd { fill: #8882; }
svg polyline { fill: none; stroke: var(--accent); stroke-width: 1.5; stroke-linejoin: round; }`;

const PLOT = { left: 64, right: 990, top: 24, bottom: 280, height: 304, width: 1000 };
/** A step's number is drawn only over a band that is this wide. */
const MIN_LABELLED_WIDTH = 12;

/** So that a wrong path is found before the rehearsal, and not after it. */
export function checkWritable(file: string): void {
  try {
    if (existsSync(file) && statSync(file).isDirectory()) throw new Error("it is a directory");
    accessSync(existsSync(file) ? file : dirname(file), constants.W_OK);
  } catch (error) {
    throw cannotWrite(file, error);
  }
}

export function writeReportPage(file: string, result: RehearsalReport): void {
  try {
    writeFileSync(file, reportPage(result));
  } catch (error) {
    throw cannotWrite(file, error);
  }
}

function cannotWrite(file: string, error: unknown): OperatorError {
  const fix = "Give --report a file in a directory that exists and that you can write to.";
  return new OperatorError(`Cannot write the report to ${file}: ${messageOf(error)}.`, fix);
}

function reportPage(result: RehearsalReport): string {
  const { passed, failure, steps, faults } = result;
  const setting = [
    ["Began", result.beganAt],
    ["ZooKeeper", result.zookeeper],
    ["Shape of the cluster", result.shapes.join(", ") || "plain"],
    ["Machine", `${availableParallelism()} cores of ${cpus()[0]?.model ?? "an unknown kind"}, Node ${process.version}`],
  ];
  const stepRows = steps.map((step, index) => [String(index + 1), ...stepCells(step)]);
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Pontoon rehearsal</title>
<style>${STYLE}</style>
<h1 class="${passed ? "passed" : "failed"}">${text(verdictOf(result))}</h1>
${failure ? `<pre>${text(failure.message)}</pre><p>${text(failure.fix)}</p>` : ""}
${tableOf(figureRows(result))}
<h2>Producer latency</h2>
${plot(result)}
<h2>Steps</h2>
${tableOf(stepRows, ["", ...STEP_HEADINGS])}
${faults ? `<h2>Faults</h2>\n<pre>${text(faults.replay)}</pre>\n${tableOf(faults.injected.map(faultCells), FAULT_HEADINGS)}` : ""}
<h2>Setting</h2>
<p>A throwaway cluster on one machine, under an idempotent producer with acks=all and a group consumer.</p>
${tableOf(setting)}
</html>
`;
}

function plot({ steps, latencies }: RehearsalReport): string {
  const [first] = latencies;
  const last = steps.at(-1);
  if (!first || !last) return "<p>No latencies were read.</p>";
  const { left, right, top, bottom, width, height } = PLOT;
  const [fromMs, untilMs] = [first.atMs, last.startMs + last.ms];
  const decades = Math.max(3, Math.ceil(Math.log10(Math.max(1, ...latencies.map(({ longestMs }) => longestMs)))));
  const x = (atMs: number): number =>
    Math.round(left + ((right - left) * Math.max(0, atMs - fromMs)) / (untilMs - fromMs));
  const y = (ms: number): number => Math.round(bottom - ((bottom - top) * Math.log10(Math.max(1, ms))) / decades);

  const bands = steps.map(({ name, startMs, ms }, index) => {
    const [from, span] = [x(startMs), x(startMs + ms) - x(startMs)];
    const label = `<text x="${from + span / 2}" y="${top - 8}" text-anchor="middle">${index + 1}</text>`;
    const box = `x="${from}" y="${top}" width="${span}" height="${bottom - top}"`;
    return `<rect class="${index % 2 ? "odd" : "even"}" ${box}><title>${text(name)}</title></rect>${span >= MIN_LABELLED_WIDTH ? label : ""}`;
  });
  const grid = Array.from({ length: decades + 1 }, (_, power) => {
    const at = y(10 ** power);
    const label = power < 3 ? `${10 ** power} ms` : `${10 ** (power - 3)} s`;
    return `<line x1="${left}" x2="${right}" y1="${at}" y2="${at}"/><text x="${left - 8}" y="${at + 4}" text-anchor="end">${label}</text>`;
  });
  const times = [0, 0.25, 0.5, 0.75, 1].map((share) => {
    const atMs = fromMs + share * (untilMs - fromMs);
    return `<text x="${x(atMs)}" y="${bottom + 18}" text-anchor="${share === 1 ? "end" : "middle"}">${Math.round(atMs / 1000)} s</text>`;
  });
  const points = latencies.map(({ atMs, longestMs }) => `${x(atMs)},${y(longestMs)}`).join(" ");
  return `<svg viewBox="0 0 ${width} ${height}" role="img" aria-label="Producer latency during each step">
${[...bands, ...grid, ...times].join("\n")}
<polyline points="${points}"/>
</svg>
<p>The slowest record at each moment, from send to acknowledgement, on a logarithmic scale. Each band is a step.</p>`;
}

function tableOf(rows: readonly (readonly string[])[], headings?: readonly string[]): string {
  const row = (tag: string, cells: readonly string[]): string =>
    `<tr>${cells.map((cell) => `<${tag}>${text(cell)}</${tag}>`).join("")}</tr>\n`;
  return `<table>\n${headings ? row("th", headings) : ""}${rows.map((cells) => row("td", cells)).join("")}</table>`;
}

function text(value: string): string {
  return value.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}
