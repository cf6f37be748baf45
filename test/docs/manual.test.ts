import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { packagePath } from "../../src/base/package.ts";

const read = (file: string) => readFileSync(file, "utf8");
const filesIn = (folder: string, suffix: string) =>
  readdirSync(packagePath(folder), { recursive: true })
    .filter((file) => file.endsWith(suffix))
    .map((file) => packagePath(folder, file));
const README = packagePath("README.md");
const PAGES = filesIn("docs", ".md");

function linksIn(page: string) {
  return [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)].map(([, path, anchor]) => ({
    file: path ? resolve(dirname(page), path) : page,
    anchor,
  }));
}

function anchorsIn(page: string) {
  return read(page)
    .match(/(?<=^#+ ).*/gm)
    .map((heading) =>
      heading
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
}

describe("the manual", () => {
  it("links only to files and headings that exist", () => {
    const broken = [README, ...PAGES].flatMap((page) =>
      linksIn(page)
        .filter(({ file, anchor }) => !existsSync(file) || (anchor && !anchorsIn(file).includes(anchor)))
        .map(({ file, anchor }) => `${page}: ${file}#${anchor ?? ""}`),
    );
    assert.deepEqual(broken, []);
  });

  it("lists every page in the README", () => {
    const listed = linksIn(README).map(({ file }) => file);
    assert.deepEqual(
      PAGES.filter((page) => !listed.includes(page)),
      [],
    );
  });

  it("quotes for troubleshooting only what the code says", () => {
    const source = ["src", "migration", "cli"].flatMap((folder) => filesIn(folder, ".ts").map(read)).join("\n");
    const quotes = read(packagePath("docs", "troubleshooting.md")).match(/"[^"]+"/g);
    assert.deepEqual(
      quotes.filter((quote) => !source.includes(quote.slice(1, -1))),
      [],
    );
  });
});
