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

/** How far the last third may lie above the middle one. */
const ALLOWED_GROWTH: Record<keyof Usage, (before: number) => number> = {
  residentMiB: (before) => before * 0.1,
  // Connections come and go with each change of leader.
  openFiles: () => 8,
};

/** Needs at least three samples. */
export function trendOf(samples: readonly Usage[], figure: keyof Usage): Trend {
  const medianOf = (third: number): number => {
    const [from, to] = [third, third + 1].map((part) => Math.floor((samples.length * part) / 3));
    const sorted = samples
      .slice(from, to)
      .map((sample) => sample[figure])
      .sort((a, b) => a - b);
    return sorted[Math.floor(sorted.length / 2)] ?? Number.NaN;
  };
  const [first, middle, last] = [medianOf(0), medianOf(1), medianOf(2)];
  return { thirds: [first, middle, last], isFlat: last <= middle + ALLOWED_GROWTH[figure](middle) };
}
