// Edits to a node's .properties text that can be undone from the text alone. Whatever is not edited stays as it was.
import { Comment, Pair, parseLines } from "dot-properties";
import { formatProperties, parseProperties } from "../../src/base/properties.ts";

/** The new value of each key, or undefined to take the key out. */
export type Edits = ReadonlyMap<string, string | undefined>;

const REMOVED = "#pontoon:removed ";
const ADDED = "#pontoon:added ";
const BROKER_HEADING = "# Written by `pontoon migrate broker`. Keep the #pontoon: lines, which `--to zookeeper` reads.";
const HEADING_START = "# Written by `pontoon migrate ";
const LINE_END = /\r\n|\r|\n/g;

/** Old lines become comments where they stand. New ones go at the end, each after a comment that repeats it. */
export function applyEdits(text: string, edits: Edits, heading = BROKER_HEADING): string {
  const current = parseProperties(text);
  const changed = new Map([...edits].filter(([key, value]) => current.get(key) !== value));
  const kept = replaceLines(text, (node, source) =>
    node instanceof Pair && changed.has(node.key) ? REMOVED + source.replace(LINE_END, `$&${REMOVED}`) : source,
  );
  const added = [...changed].flatMap(([key, value]) => {
    const line = value === undefined ? undefined : formatProperties([[key, value]]).trimEnd();
    return line === undefined ? [] : [ADDED + line, line];
  });
  const lineEnd = text.match(LINE_END)?.[0] ?? "\n";
  // The blank line also ends a last value that trails off with a backslash.
  return [kept.replace(/(\r\n|\r|\n)$/, ""), "", heading, ...added, ""].join(lineEnd);
}

/** The operator's later changes survive, even to an added key, unless that key is one of `alwaysDropped`. */
export function undoEdits(text: string, alwaysDropped: readonly string[]): string {
  const notes = parseLines(text).flatMap((line) =>
    typeof line === "string" && line.startsWith(ADDED) ? [line.slice(ADDED.length)] : [],
  );
  const added = parseProperties(notes.join("\n"));
  const isOurs = ({ key, value }: Pair): boolean =>
    added.has(key) && (added.get(key) === value.trim() || alwaysDropped.includes(key));
  const restored = replaceLines(text, (node, source) => {
    if (node instanceof Pair) return isOurs(node) ? undefined : source;
    if (source.startsWith(ADDED) || source.startsWith(HEADING_START)) return undefined;
    return source.startsWith(REMOVED.trimEnd()) ? source.slice(REMOVED.length) : source;
  });
  // Drops the blank line that stood before the heading.
  return text.includes(HEADING_START) ? restored.replace(/(\r\n|\r|\n)\1$/, "$1") : restored;
}

/** For good: nothing is left to undo it by. */
export function dropKeys(text: string, isDropped: (key: string) => boolean): string {
  return replaceLines(text, (node, source) => (node instanceof Pair && isDropped(node.key) ? undefined : source));
}

/** Replaces the source of each pair and comment. Undefined removes it, along with its line's end. */
function replaceLines(text: string, replace: (node: Pair | Comment, source: string) => string | undefined): string {
  let result = "";
  let position = 0;
  for (const node of parseLines(text, true)) {
    if (!(node instanceof Pair || node instanceof Comment)) continue;
    const start = node.range[0];
    const end = node.range[3] ?? node.range[1];
    const replacement = replace(node, text.slice(start, end));
    result += text.slice(position, start) + (replacement ?? "");
    position = end;
    if (replacement === undefined) position += text.startsWith("\r\n", end) ? 2 : 1;
  }
  return result + text.slice(position);
}
