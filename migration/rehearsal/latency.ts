/** When a record was sent, by the wall clock, and how long it waited for its acknowledgement. */
export type Send = readonly [wallMs: number, waitedMs: number];

export interface LatencyPoint {
  /** Since the rehearsal began. */
  readonly atMs: number;
  readonly longestMs: number;
}

const MAX_POINTS = 1_000;
const MIN_BUCKET_MS = 50;

/** Keeps the slowest send of each stretch of time, so that thinning the points hides no stall. */
export function latencyPoints(sends: readonly Send[], beganWallMs: number): LatencyPoint[] {
  const spanMs = (sends.at(-1)?.[0] ?? beganWallMs) - beganWallMs;
  const bucketMs = Math.max(MIN_BUCKET_MS, Math.floor(spanMs / MAX_POINTS) + 1);
  const slowest = new Map<number, LatencyPoint>();
  for (const [wallMs, longestMs] of sends) {
    const atMs = wallMs - beganWallMs;
    const bucket = Math.floor(atMs / bucketMs);
    if (longestMs > (slowest.get(bucket)?.longestMs ?? -1)) slowest.set(bucket, { atMs, longestMs });
  }
  return [...slowest.values()];
}
