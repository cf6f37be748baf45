import { readFileSync } from "node:fs";
import { Pair, parseLines, stringify } from "dot-properties";
import { messageOf, OperatorError, systemCodeOf } from "./errors.ts";

export type Properties = ReadonlyMap<string, string>;

/** As in Java, the last of a repeated key wins. Values are trimmed, as Kafka trims them. */
export function parseProperties(text: string): Map<string, string> {
  const properties = new Map<string, string>();
  // The parser follows a continued line reliably only across LF.
  for (const line of parseLines(text.replace(/\r\n?/g, "\n"))) {
    if (Array.isArray(line)) properties.set(line[0] ?? "", trimAsJava(line[1] ?? ""));
  }
  return properties;
}

/** JavaScript's own trim would also take U+00A0, which is the last byte of a UTF-8 "à". */
function trimAsJava(text: string): string {
  return text.replace(/^[^!-\uffff]+|(?<=[!-\uffff])[^!-\uffff]+$/g, "");
}

/** One `key=value` line each, escaped so that Java reads the same text back. */
export function formatProperties(entries: Iterable<readonly [string, string]>): string {
  const lines = [...entries].map(([key, value]) => stringify([[key, value]], { keySep: "=", lineWidth: null }));
  return lines.map((line) => `${line}\n`).join("");
}

/** The file's text as Kafka sees it, which is Latin-1, less any byte-order mark. */
export function readPropertiesText(path: string): string {
  let bytes: Buffer;
  try {
    bytes = readFileSync(path);
  } catch (error) {
    const cause = systemCodeOf(error) === "ENOENT" ? "there is no such file" : messageOf(error);
    throw new OperatorError(`Cannot read ${path}: ${cause}.`, "Give the path of a readable .properties file.");
  }
  if (bytes.includes(0)) {
    throw new OperatorError(`${path} is UTF-16 or not text.`, "Save it as plain ASCII or Latin-1 text.");
  }
  const text = bytes.toString("latin1").replace(/^\u00ef\u00bb\u00bf/, "");
  refuseBadEscapes(text.replace(/\r\n?/g, "\n"), path);
  return text;
}

/** Java refuses the whole file for one. The line is not quoted, since it may hold a secret. */
function refuseBadEscapes(text: string, path: string): void {
  for (const node of parseLines(text, true)) {
    if (!(node instanceof Pair)) continue;
    const [start, , , end] = node.range;
    if (!/(?<!\\)(\\\\)*\\u(?![0-9a-fA-F]{4})/.test(text.slice(start, end))) continue;
    throw new OperatorError(
      `Line ${text.slice(0, start).split("\n").length} of ${path} has a \\u without four hexadecimal digits after it.`,
      "Write a backslash as two, or use forward slashes in a path.",
    );
  }
}

export function readProperties(path: string): Map<string, string> {
  return parseProperties(readPropertiesText(path));
}
