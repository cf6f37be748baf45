// Sets the two products' results side by side, and judges each row's target.
import type { Row } from "./group.ts";
import type { Result } from "./results.ts";

export const HEADER = ["Work", "Apache", "Pontoon", "Times better", "Target", "Met"];

export interface Comparison {
  readonly row: Row;
  apache?: number;
  pontoon?: number;
}

export interface ComparedGroup {
  readonly title: string;
  readonly comparisons: readonly Comparison[];
  readonly notes: readonly string[];
}

/** Rows are in the order in which Pontoon's were measured. Those that only Apache has come last. */
export function compare(results: readonly Result[]): ComparedGroup[] {
  const titles = new Map(results.map(({ group, title }) => [group, title]));
  return [...titles].map(([group, title]) => {
    const byWork = new Map<string, Comparison>();
    const notes: string[] = [];
    for (const product of ["pontoon", "apache"] as const) {
      for (const result of results.filter((each) => each.group === group && each.product === product)) {
        if ("note" in result) notes.push(result.note);
        else byWork.set(result.row.work, { row: result.row, ...byWork.get(result.row.work), [product]: result.value });
      }
    }
    return { title, comparisons: [...byWork.values()], notes };
  });
}

/** Three significant digits, but never fewer than the whole number has. */
export function formatNumber(value: number): string {
  return value.toLocaleString("en-US", value >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 });
}

function withUnit(value: number | undefined, { unit }: Row): string {
  return value === undefined ? "-" : `${formatNumber(value)} ${unit}`.trim();
}

function timesBetter({ row, apache, pontoon }: Comparison): number | undefined {
  if (!apache || !pontoon) return undefined;
  return row.higherIsBetter ? pontoon / apache : apache / pontoon;
}

function verdict(comparison: Comparison): [target: string, met: string] {
  const { row, pontoon } = comparison;
  const say = (isMet: boolean | undefined): string => (isMet === undefined ? "" : isMet ? "yes" : "no");
  if (!row.target) return ["", ""];
  if ("atMost" in row.target) {
    const { atMost } = row.target;
    return [`at most ${withUnit(atMost, row)}`, say(pontoon === undefined ? undefined : pontoon <= atMost)];
  }
  const [wanted, reached] = [row.target.timesBetter, timesBetter(comparison)];
  return [wanted === 1 ? "no worse" : `${wanted} times`, say(reached === undefined ? undefined : reached >= wanted)];
}

/** In the order of HEADER. */
export function cellsOf(comparison: Comparison): string[] {
  const { row, apache, pontoon } = comparison;
  const ratio = timesBetter(comparison);
  const figures = [withUnit(apache, row), withUnit(pontoon, row), ratio === undefined ? "" : formatNumber(ratio)];
  return [row.work, ...figures, ...verdict(comparison)];
}
