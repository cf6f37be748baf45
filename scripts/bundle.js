// Replaces dist/cli/main.js with a bundle of the command, since Node spends most of a start finding and linking modules.
// What the code imports lazily stays lazy. The compiled modules stay too: worker threads and the package's exports use them.
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { relative } from "node:path";
import { build } from "esbuild";

/** Node would take about as long to load these two as all of Pontoon's own code. */
const BUNDLED = ["immutable", "zod"];
/** The console's page is a bundle too, which `npm run build:page` makes. */
const IN_PAGE = ["preact"];
const { dependencies } = JSON.parse(readFileSync("package.json", "utf8"));

/** Every file of the bundle is one folder below dist/. */
const ownUrl = (path) =>
  `new URL(${JSON.stringify(`../${relative(".", path).replace(/\.ts$/, ".js")}`)}, import.meta.url).href`;

/** Each module goes on seeing the URL of its compiled self, by which it names a job or finds a file. */
const keepUrls = {
  name: "keep-urls",
  setup(bundler) {
    bundler.onLoad({ filter: /\.ts$/ }, ({ path }) => ({
      contents: readFileSync(path, "utf8").replaceAll("import.meta.url", () => ownUrl(path)),
      loader: "ts",
    }));
  },
};

rmSync("dist/chunks", { recursive: true, force: true });
await build({
  entryPoints: ["cli/main.ts"],
  outdir: "dist",
  entryNames: "cli/[name]",
  chunkNames: "chunks/[name]-[hash]",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20",
  external: Object.keys(dependencies).filter((name) => !BUNDLED.includes(name)),
  mainFields: ["module", "main"],
  sourcemap: true,
  sourcesContent: false,
  plugins: [keepUrls],
  logLevel: "warning",
});

const licences = [...BUNDLED, ...IN_PAGE].map(
  (name) => `==== ${name} ====\n\n${readFileSync(`node_modules/${name}/LICENSE`, "utf8")}`,
);
writeFileSync(
  "dist/THIRD-PARTY-LICENSES.txt",
  ["This folder holds copies of these packages.\n", ...licences].join("\n"),
);
