import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { packagePath } from "../../src/base/package.ts";

/** The fenced blocks of one language that stand directly under a heading of a page in docs/. */
export function codeBlocks(page: string, language: string, heading: string) {
  const sections = readFileSync(packagePath("docs", page), "utf8").split(/^##+ /m);
  const section = sections.find((text) => text.startsWith(`${heading}\n`)) ?? "";
  const blocks = [...section.matchAll(/^```(\w+)\n([\s\S]*?)^```$/gm)].filter(([, name]) => name === language);
  assert.ok(blocks.length > 0, `${page} has ${language} under "${heading}"`);
  return blocks.map(([, , code]) => code);
}
