// Results go to stdout and everything else to stderr, so that `--json` can be piped.
import { bigintsAsText, harmless } from "../src/base/text.ts";

function write(stream: NodeJS.WriteStream, lines: readonly string[]): void {
  stream.write(lines.map((line) => `${harmless(line)}\n`).join(""));
}

/** A verb's result, on stdout: the value as one line of JSON with `--json`, and otherwise the lines. */
export function report(flags: { readonly json?: boolean }, value: object, lines: readonly string[]): void {
  // The escapes that `harmless` writes are valid JSON, and read back as the same characters.
  write(process.stdout, flags.json ? [JSON.stringify(value, bigintsAsText)] : lines);
}

/** Progress, warnings and errors, on stderr. Each argument is one line. */
export function progress(...lines: readonly string[]): void {
  write(process.stderr, lines);
}

/** Lines with the cells in aligned columns. */
export function table(rows: readonly (readonly string[])[]): string[] {
  const cells = rows.map((row) => row.map(harmless));
  const widths: number[] = [];
  for (const row of cells) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, cell.length);
  }
  return cells.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join("  ")
      .trimEnd(),
  );
}

/** As in "1 topic" and "2 topics". */
export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? "" : "s"}`;
}
