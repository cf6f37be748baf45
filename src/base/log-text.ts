// A log line as a person reads it.
import { bigintsAsText, harmless } from "./text.ts";

const COLORS: Readonly<Record<string, number>> = { debug: 90, info: 32, warn: 33, error: 31 };
const DIM = 2;

/** As `key=value` pairs. A value is quoted unless it is one plain word, so it cannot pass for another field. */
export function formatFields(fields: object): string {
  const textOf = (value: unknown): string =>
    typeof value === "string" && /^[\w.:/@-]+$/.test(value) ? value : JSON.stringify(value, bigintsAsText);
  return Object.entries(fields)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => harmless(`${key}=${textOf(value)}`))
    .join(" ");
}

/** Takes one of the logger's JSON lines. */
export function formatLogLine(json: string, { inColor }: { readonly inColor: boolean }): string {
  const { time, level, msg, err, ...fields } = JSON.parse(json);
  const paint = (code: number | undefined, text: string): string =>
    inColor && text ? `\x1b[${code}m${text}\x1b[0m` : text;
  const head = `${paint(DIM, time.slice(11, 23))} ${paint(COLORS[level], level.toUpperCase().padEnd(5))} ${harmless(msg)}`;
  const stack: string[] = typeof err?.stack === "string" ? err.stack.split("\n") : [];
  const lines = [`${head}  ${paint(DIM, formatFields(fields))}`, ...stack.map((line) => `    ${harmless(line)}`)];
  return `${lines.map((line) => line.trimEnd()).join("\n")}\n`;
}
