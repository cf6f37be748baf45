// Run by `npm run check-package`, and not by `npm test`, since it builds and installs. Needs kcat.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { packagePath } from "../../src/base/package.ts";
import { codeBlocks } from "../support/docs.ts";
import { describeWithKafka } from "../support/kafka.ts";
import {
  assertDevTakesWrite,
  assertRehearsalStartsTraffic,
  INSTALL_TIMEOUT_MS,
  install,
  pack,
  succeed,
} from "./installed.ts";

const EXAMPLES = {
  migrate: "From TypeScript",
  admin: "Administering a cluster",
  cluster: "A cluster in a test",
  protos: "The package",
};
/** Compiles only if the types are real, and have not decayed to `any`. */
const MISUSE = `import { MigrationClient } from "pontoon";
import type { ProtoGrpcType } from "pontoon/grpc";
import type { ProtoGrpcType as Topics } from "pontoon/grpc/topics";
// @ts-expect-error
(client: InstanceType<Topics["pontoon"]["v1"]["TopicService"]>) => client.listTopics({ contains: 1 }, () => {});
// @ts-expect-error
(await new MigrationClient("c1").status()).phase === "no such phase";
// @ts-expect-error
(client: InstanceType<ProtoGrpcType["pontoon"]["v1"]["MigrationService"]>) => client.finalizeMigration({ force: 1 }, () => {});
`;

describeWithKafka("the packed install", function (kafka) {
  this.timeout(INSTALL_TIMEOUT_MS);
  let project: typeof kafka.workspace;
  const node = (...args: string[]) => succeed(project, { program: process.execPath, args });

  before(async () => {
    project = kafka.workspace;
    const { devDependencies } = JSON.parse(readFileSync(packagePath("package.json"), "utf8"));
    const others = ["@types/node", "kafkajs"].map((name) => `${name}@${devDependencies[name]}`);
    await install(project, await pack(project), ...others);
  });

  it("has a `pontoon dev` that takes a write", () => assertDevTakesWrite(project));

  it("carries the licence of each package that it bundles", () => {
    const dist = project.path("node_modules", "pontoon", "dist");
    const code = readdirSync(join(dist, "chunks")).map((name) => readFileSync(join(dist, "chunks", name), "utf8"));
    const bundled = [...code.join("\n").matchAll(/^\/\/ node_modules\/((?:@[^/]+\/)?[^/]+)/gm)].map(([, name]) => name);
    assert.ok(bundled.length > 0);
    const licences = readFileSync(join(dist, "THIRD-PARTY-LICENSES.txt"), "utf8");
    for (const name of new Set([...bundled, "preact"])) {
      assert.ok(licences.includes(readFileSync(packagePath("node_modules", name, "LICENSE"), "utf8")), name);
    }
  });

  it("exports what is promised, and nothing else", async () => {
    const script = `console.log(Object.keys(await import("pontoon")).join());
      await import("pontoon/dist/src/node/node.js").catch((error) => console.log(error.code));`;
    assert.equal(
      await node("--input-type=module", "--eval", script),
      "AdminClient,MigrationClient,OperatorError,startDevCluster\nERR_PACKAGE_PATH_NOT_EXPORTED\n",
    );
  });

  it("type-checks the manual's examples under strict, and runs those that need no quorum", async () => {
    for (const [name, heading] of Object.entries(EXAMPLES)) {
      project.write(`${name}.ts`, codeBlocks("api.md", "ts", heading)[0]);
    }
    project.write("misuse.ts", MISUSE);
    const compilerOptions = {
      strict: true,
      skipLibCheck: false,
      module: "nodenext",
      target: "es2023",
      types: ["node"],
    };
    project.write("tsconfig.json", JSON.stringify({ compilerOptions, include: ["*.ts"] }));
    await succeed(project, { program: packagePath("node_modules", ".bin", "tsc"), args: [] });
    assert.match(await node("cluster.js"), /^Written at offset 0\.$/m);
    assert.match(await node("admin.js"), /^orders 0 is led by 1\.$/m);
    assert.equal(await node("protos.js"), "/pontoon.v1.MigrationService/StartMigration\n");
  });

  it("has a `pontoon rehearse` that finds its Java programs", () => assertRehearsalStartsTraffic(project));
});
