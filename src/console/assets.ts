import { readFile } from "node:fs/promises";
import { packagePath } from "../base/package.ts";
import type { HttpReply } from "./http.ts";

/** What `npm run build` makes of the folder `page`. No other file is ever served. */
const ASSETS = new Map([
  ["/", { file: "index.html", contentType: "text/html; charset=utf-8" }],
  ["/main.js", { file: "main.js", contentType: "text/javascript; charset=utf-8" }],
  ["/style.css", { file: "style.css", contentType: "text/css; charset=utf-8" }],
  ["/icon.svg", { file: "icon.svg", contentType: "image/svg+xml" }],
]);

export async function assetAt(path: string): Promise<HttpReply | undefined> {
  const asset = ASSETS.get(path);
  return (
    asset && {
      status: 200,
      contentType: asset.contentType,
      body: await readFile(packagePath("dist", "page", asset.file)),
    }
  );
}
