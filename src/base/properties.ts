import { isUtf8 } from "node:buffer";
import { readFileSync } from "node:fs";
import { parseLines, stringify } from "dot-properties";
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
  return text.replace(/^[^!-\uffff]+|[^!-\uffff]+$/g, "");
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
  const text = bytes.toString("latin1");
  return isUtf8(bytes) ? text.replace(/^\u00ef\u00bb\u00bf/, "") : text;
}

export function readProperties(path: string): Map<string, string> {
  return parseProperties(readPropertiesText(path));
}
