// Watches the event loop of a Node process from inside, and reports through its log.
import type { Child, Command } from "../migration/rehearsal/child.ts";

const TICK_MS = 5;
/** Shorter gaps between ticks are not logged, so no figure is below this. */
const MIN_STALL_MS = 15;

const PROBE = `
  import { isMainThread } from "node:worker_threads";
  let last = performance.now();
  if (isMainThread) setInterval(() => {
    const gap = performance.now() - last;
    last += gap;
    if (gap > ${MIN_STALL_MS}) console.error("stalled", Math.round(gap), "ms until", Date.now());
  }, ${TICK_MS}).unref();`;

export function withStallProbe(command: Command): Command {
  return { ...command, args: ["--import", `data:text/javascript,${encodeURIComponent(PROBE)}`, ...command.args] };
}

/** Since that time of day. It counts any wait for a core too. */
export function longestStallMsOf(child: Child, sinceMs: number): number {
  const stalls = [...child.log().matchAll(/^stalled (\d+) ms until (\d+)$/gm)];
  const recent = stalls.filter(([, gapMs, untilMs]) => Number(untilMs) - Number(gapMs) >= sinceMs);
  return recent.reduce((longest, [, gapMs]) => Math.max(longest, Number(gapMs)), MIN_STALL_MS);
}
