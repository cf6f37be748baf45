// The figures behind docs/performance.md. A line of bench/results.jsonl is one product's figure, or note, in one group.
import { readFileSync, writeFileSync } from "node:fs";
import { packagePath } from "../../src/base/package.ts";
import type { ProductId } from "../products.ts";
import type { Row } from "./group.ts";

const FILE = packagePath("bench", "results.jsonl");

export interface Source {
  readonly group: string;
  readonly title: string;
  readonly product: ProductId;
}

export type Result = Source & ({ readonly row: Row; readonly value: number } | { readonly note: string });

export function readResults(): Result[] {
  const lines = readFileSync(FILE, "utf8").split("\n");
  return lines.filter((line) => line !== "").map((line) => JSON.parse(line));
}

export function writeResults(results: readonly Result[]): void {
  writeFileSync(FILE, results.map((result) => `${JSON.stringify(result)}\n`).join(""));
}

/** A product's new results in a group take the place of all its old ones there. */
export function replaceResults(stored: readonly Result[], fresh: readonly Result[]): Result[] {
  const kept = stored.filter(
    (old) => !fresh.some(({ group, product }) => group === old.group && product === old.product),
  );
  return [...kept, ...fresh].sort((a, b) => a.group.localeCompare(b.group) || a.product.localeCompare(b.product));
}
