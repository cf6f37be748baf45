// Cost against partitions, as SVG: a panel for each kind of work, with a line for each product.
import { type Comparison, compare, formatNumber } from "../../bench/frame/comparison.ts";
import { type Result, readResults } from "../../bench/frame/results.ts";

const COLUMNS = 3;
const LEGEND_HEIGHT = 36;
const PANEL = { width: 300, height: 230 };
/** Of the points, within a panel. */
const AREA = { left: 50, right: 250, top: 56, bottom: 168 };
/** Apache's figures stand above its line, and Pontoon's below, so that close lines stay legible. */
const LINES = [
  { product: "apache", name: "Apache Kafka", colour: "#b45309", labelShift: -9 },
  { product: "pontoon", name: "Pontoon", colour: "#1d4ed8", labelShift: 17 },
] as const;

function text(x: number, y: number, content: string, attributes = ""): string {
  const escaped = content.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
  return `<text x="${x}" y="${y}"${attributes && ` ${attributes}`}>${escaped}</text>`;
}

function partitionsOf({ row }: Comparison): number {
  return row.plot?.partitions ?? 0;
}

function panel(title: string, points: readonly Comparison[]): string[] {
  const logs = points.flatMap(({ apache, pontoon }) =>
    [apache, pontoon].flatMap((value) => (value ? Math.log10(value) : [])),
  );
  const lowest = Math.min(...logs);
  // At least a factor of ten, so that noise does not look like growth.
  const span = Math.max(1, Math.max(...logs) - lowest);
  const xOf = (index: number): number =>
    Math.round(AREA.left + (AREA.right - AREA.left) * (points.length > 1 ? index / (points.length - 1) : 0.5));
  const yOf = (value: number): number =>
    Math.round(AREA.bottom - ((AREA.bottom - AREA.top) * (Math.log10(value) - lowest)) / span);
  const axisY = AREA.bottom + 26;
  const lines = LINES.flatMap(({ product, colour, labelShift }) => {
    const marks = points.flatMap(({ [product]: value }, index) =>
      value ? { x: xOf(index), y: yOf(value), value } : [],
    );
    return [
      `<polyline points="${marks.map(({ x, y }) => `${x},${y}`).join(" ")}" fill="none" stroke="${colour}" stroke-width="2"/>`,
      ...marks.flatMap(({ x, y, value }) => [
        `<circle cx="${x}" cy="${y}" r="3.5" fill="${colour}"/>`,
        text(x, y + labelShift, formatNumber(value), `fill="${colour}"`),
      ]),
    ];
  });
  return [
    text(PANEL.width / 2, 22, `${title}, ${points[0]?.row.unit}`, 'font-weight="bold"'),
    `<path d="M${AREA.left - 25} ${axisY}H${AREA.right + 25}" stroke="#9ca3af"/>`,
    ...points.map((point, index) => text(xOf(index), axisY + 16, formatNumber(partitionsOf(point)))),
    ...lines,
  ];
}

export function performancePlot(results: readonly Result[] = readResults()): string {
  const comparisons = compare(results).flatMap((group) => group.comparisons);
  const titles = [...new Set(comparisons.flatMap(({ row }) => row.plot?.panel ?? []))];
  const panels = titles.flatMap((title, index) => {
    const points = comparisons.filter(({ row }) => row.plot?.panel === title);
    const [x, y] = [(index % COLUMNS) * PANEL.width, LEGEND_HEIGHT + Math.floor(index / COLUMNS) * PANEL.height];
    const body = panel(
      title,
      points.sort((a, b) => partitionsOf(a) - partitionsOf(b)),
    );
    return [`<g transform="translate(${x} ${y})">`, ...body, "</g>"];
  });
  const [width, height] = [COLUMNS * PANEL.width, LEGEND_HEIGHT + Math.ceil(titles.length / COLUMNS) * PANEL.height];
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" font-family="sans-serif" font-size="12" text-anchor="middle">`,
    "<title>Cost against partitions</title>",
    `<rect width="${width}" height="${height}" fill="white"/>`,
    ...LINES.map(({ name, colour }, index) => text(70 + index * 90, 22, name, `fill="${colour}" font-weight="bold"`)),
    text(width - 25, 22, "Partitions across; cost upwards, on a logarithmic scale", 'text-anchor="end"'),
    ...panels,
    "</svg>\n",
  ].join("\n");
}
