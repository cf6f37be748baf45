import { writeFileSync } from "node:fs";
import { renderPage, SECTIONS } from "./sections.ts";

for (const page of Object.keys(SECTIONS)) {
  const { path, stored, current } = await renderPage(page);
  if (current === stored) continue;
  writeFileSync(path, current);
  console.log(`Wrote docs/${page}.`);
}
