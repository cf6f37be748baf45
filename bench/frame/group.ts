// What a file in bench/groups gives the frame. The file's name is the group's, and its default export is a Group.
import type { Product } from "../products.ts";

export type Target =
  /** Than Apache in the same run. 1 is "no worse", and 0.9 "within 10%". */
  | { readonly timesBetter: number }
  /** In the row's unit. */
  | { readonly atMost: number };

export interface Row {
  /** Names the row within its group. */
  readonly work: string;
  /** Empty for a count. */
  readonly unit: string;
  readonly higherIsBetter?: boolean;
  readonly target?: Target;
  /** Rows that name the same panel are its points, in the plot of cost against partitions. */
  readonly plot?: { readonly panel: string; readonly partitions: number };
}

/** One product's turn at a group. */
export interface Run {
  readonly product: Product;
  /** A small size, only to prove that the group works. */
  readonly quick: boolean;
  /** A row's figure is the median of all its samples. A product that gives none shows a dash. */
  record(row: Row, ...samples: number[]): void;
  /** A sentence to stand under the table, for a finding that is no figure. */
  note(sentence: string): void;
  progress(step: string): void;
}

export interface Group {
  readonly title: string;
  measure(run: Run): Promise<void>;
}

export function percentile(samples: readonly number[], percent: number): number {
  const rank = Math.min(samples.length - 1, Math.floor((samples.length * percent) / 100));
  return samples.toSorted((a, b) => a - b)[rank] ?? Number.NaN;
}
