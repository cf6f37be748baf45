// The soak's rule for "flat".

export interface Usage {
  readonly residentMiB: number;
  readonly openFiles: number;
}

export interface Trend {
  /** The median of each third of the samples. The first is warm-up, and is not judged. */
  readonly thirds: readonly [number, number, number];
  readonly isFlat: boolean;
}

const MEDIAN = 0.5;
const FLOOR = 0.1;

/** How far the last third may lie above the middle one. */
const ALLOWED_GROWTH: Record<keyof Usage, (before: number) => number> = {
  residentMiB: (before) => before * 0.1,
  // Connections come and go with each change of leader.
  openFiles: () => 8,
};

/** Needs at least three samples. */
export function trendOf(samples: readonly Usage[], figure: keyof Usage): Trend {
  const quantileOf = (third: number, share: number): number => {
    const [from, to] = [third, third + 1].map((part) => Math.floor((samples.length * part) / 3));
    const sorted = samples
      .slice(from, to)
      .map((sample) => sample[figure])
      .sort((a, b) => a - b);
    return sorted[Math.floor(sorted.length * share)] ?? Number.NaN;
  };
  const staysAt = (share: number): boolean =>
    quantileOf(2, share) <= quantileOf(1, share) + ALLOWED_GROWTH[figure](quantileOf(1, share));
  return {
    thirds: [quantileOf(0, MEDIAN), quantileOf(1, MEDIAN), quantileOf(2, MEDIAN)],
    // A node can hold on to free memory for ten minutes. That lifts the median, but a leak lifts the floor too.
    isFlat: staysAt(MEDIAN) || staysAt(FLOOR),
  };
}
