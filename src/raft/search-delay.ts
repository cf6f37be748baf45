const FIRST_DELAY_MS = 2;
const MAX_DELAY_MS = 200;
const GROWTH = 1.15;

/**
 * The pause before another look for the quorum's leader. Each is about a seventh of all the earlier ones together, so
 * looking adds little to an election of any length, and a quorum that stays down is asked five times a second.
 */
export function searchDelayMs(earlierFailures: number): number {
  return Math.min(Math.round(FIRST_DELAY_MS * GROWTH ** earlierFailures), MAX_DELAY_MS);
}
