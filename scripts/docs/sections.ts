// The parts of docs/ that are made from the code. Each stands between two marks in a page that is otherwise written.
import { readFileSync } from "node:fs";
import { packagePath } from "../../src/base/package.ts";
import { compatibilityTables } from "../compatibility/results.ts";
import { commandReference } from "./commands.ts";
import { configurationReference } from "./configuration.ts";
import { grpcReference } from "./grpc.ts";
import { kafkaApiTable } from "./kafka-apis.ts";
import { limitsTable } from "./limits/table.ts";
import { metricsReference } from "./metrics.ts";
import { PLOT_FILE, performanceTable } from "./performance.ts";
import { performancePlot } from "./performance-plot.ts";

const BEGIN = "<!-- From here to the closing mark, `npm run docs` writes this page. -->";
const END = "<!-- The closing mark. -->";

/** By page. A picture is made whole. */
export const SECTIONS: Readonly<Record<string, () => string | Promise<string>>> = {
  "command-reference.md": commandReference,
  "compatibility.md": compatibilityTables,
  "configuration.md": configurationReference,
  "grpc.md": grpcReference,
  "kafka-apis.md": kafkaApiTable,
  "limits.md": limitsTable,
  "monitoring.md": metricsReference,
  "performance.md": performanceTable,
  [PLOT_FILE]: performancePlot,
};

export async function renderPage(page: string): Promise<{ path: string; stored: string; current: string }> {
  const path = packagePath("docs", page);
  const stored = readFileSync(path, "utf8");
  const section = await SECTIONS[page]?.();
  if (page.endsWith(".svg")) return { path, stored, current: section ?? "" };
  const [begin, end] = [stored.indexOf(BEGIN), stored.indexOf(END)];
  if (begin < 0 || end < begin) throw new Error(`docs/${page} needs the lines ${BEGIN} and ${END}`);
  return { path, stored, current: `${stored.slice(0, begin)}${BEGIN}\n\n${section}\n\n${stored.slice(end)}` };
}
