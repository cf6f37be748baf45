import type { Logger } from "../base/logger.ts";

const LOG_INTERVAL_MS = 1_000;

export type LogRefusal = (peer: string | undefined, problem: string) => void;

/** Warns once a second at most, with a count of those left out, so that a flood of peers is not a flood of lines. */
export function refusalLog(logger: Logger, message: string): LogRefusal {
  let quietUntilMs = 0;
  let unloggedCount = 0;
  return (peer, problem) => {
    if (performance.now() < quietUntilMs) {
      unloggedCount++;
      return;
    }
    logger.warn({ peer, problem, othersRefused: unloggedCount }, message);
    quietUntilMs = performance.now() + LOG_INTERVAL_MS;
    unloggedCount = 0;
  };
}
