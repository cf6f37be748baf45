import { cellsOf, compare, HEADER } from "../../bench/frame/comparison.ts";
import { readResults } from "../../bench/frame/results.ts";
import { paragraphs, table } from "./markdown.ts";

export const PLOT_FILE = "performance.svg";

export function performanceTable(): string {
  const groups = compare(readResults());
  const rows = groups.flatMap(({ title, comparisons }) => [
    HEADER.map((_, column) => (column === 0 ? `**${title}**` : "")),
    ...comparisons.map(cellsOf),
  ]);
  const plot = `![Cost against partitions, for Apache Kafka and Pontoon](${PLOT_FILE})`;
  return paragraphs(table(HEADER, rows), ...groups.flatMap(({ notes }) => notes), plot);
}
