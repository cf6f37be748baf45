import assert from "node:assert/strict";
import { renderPage, SECTIONS } from "../../scripts/docs/sections.ts";

describe("the generated docs", () => {
  for (const page of Object.keys(SECTIONS)) {
    it(`docs/${page} is what \`npm run docs\` writes`, async () => {
      const { stored, current } = await renderPage(page);
      assert.equal(stored, current);
    });
  }
});
