// Prints a list as its pages arrive, so that a million rows need no more memory than a few thousand.
import { once } from "node:events";
import { harmless } from "../../src/base/text.ts";
import { progress, table } from "../output.ts";

const ROWS_PER_WRITE = 5_000;

export interface Listing<Item> {
  /** The list's field in the JSON, and what it is called when it is empty. */
  readonly name: string;
  readonly columns: Readonly<Record<string, (item: Item) => string | number | readonly (string | number)[]>>;
}

/** `before` has the JSON's other fields, and the lines above the table. */
export async function reportList<Item>(
  { json }: { readonly json?: boolean },
  { name, columns }: Listing<Item>,
  items: AsyncIterable<Item> | Iterable<Item>,
  before: { readonly value: object; readonly lines: readonly string[] } = { value: {}, lines: [] },
): Promise<void> {
  // A list changes nothing, so it can end at once when its reader has gone.
  process.stdout.on("error", () => process.exit());
  const rowOf = (item: Item): string[] => Object.values(columns).map((cell) => String(cell(item)) || "-");
  // The widest cells so far go with each table, so that columns keep their places.
  let widest = Object.keys(columns);
  let isStarted = false;
  const write = async (batch: readonly Item[]): Promise<void> => {
    let text: string;
    if (json) {
      const opening = JSON.stringify({ ...before.value, [name]: [] }).slice(0, -2);
      text = harmless((isStarted ? "," : opening) + JSON.stringify(batch).slice(1, -1));
    } else {
      const rows = batch.map(rowOf);
      const lines = table([widest, ...rows]).slice(isStarted ? 1 : 0);
      for (const row of rows) widest = widest.map((cell, at) => cell.padEnd(row[at]?.length ?? 0));
      text = `${[...(isStarted ? [] : before.lines.map(harmless)), ...lines].join("\n")}\n`;
    }
    isStarted = true;
    if (!process.stdout.write(text)) await once(process.stdout, "drain");
  };

  const batch: Item[] = [];
  try {
    for await (const item of items) if (batch.push(item) === ROWS_PER_WRITE) await write(batch.splice(0));
  } catch (error) {
    // The list stays unclosed, so that nothing can take it for whole.
    if (json && isStarted) process.stdout.write("\n");
    throw error;
  }
  if (batch.length > 0 || (json && !isStarted)) await write(batch);
  if (json) process.stdout.write("]}\n");
  else if (!isStarted) progress(`No ${name}.`);
}
