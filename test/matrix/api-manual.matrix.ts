// The three ways to migrate in docs/api.md, as written there but for the ports. Needs grpcurl, or skips that way.
import assert from "node:assert/strict";
import { delimiter } from "node:path";
import { pathToFileURL } from "node:url";
import { MigrationClient } from "../../api/index.ts";
import { findOnPath } from "../../migration/rehearsal/toolchain.ts";
import { packagePath } from "../../src/base/package.ts";
import { installPrograms } from "../deploy/local-images.ts";
import { succeed } from "../package/installed.ts";
import { codeBlocks } from "../support/docs.ts";
import { type Controllers, describeWithKafka, type KafkaCluster } from "../support/kafka.ts";
import { waitFor } from "../support/wait.ts";

describeWithKafka("the examples of docs/api.md", (kafka) => {
  let cluster: KafkaCluster;
  let controllers: Controllers;
  let client: MigrationClient;
  beforeEach(async () => {
    cluster = await kafka.cluster({ brokers: 1 });
    controllers = await kafka.controllers(cluster);
    client = new MigrationClient(controllers.control);
    await client.status();
  });

  const withOurPorts = (text: string) =>
    text.replace(/127\.0\.0\.1:19(\d)94/g, (_, index) => controllers.nodes[index].controlAddress);

  function shell(script: string) {
    const PATH = [cluster.workspace.path("bin"), process.env["PATH"]].join(delimiter);
    return succeed(cluster.workspace, { program: "bash", args: ["-ec", withOurPorts(script)], env: { PATH } });
  }

  async function replaceBroker() {
    await waitFor("the takeover", async () => (await client.status()).canUpgradeBrokers, 60_000);
    const broker = cluster.broker(1);
    await broker.stop();
    const configFile = await controllers.migrateBroker(broker, "pontoon");
    await broker.start({ pontoon: true, configFile });
  }

  const finalized = () => waitFor("the last phase", async () => (await client.status()).phase === "finalized");

  it("migrate with `pontoon migrate`", async () => {
    await installPrograms(cluster.workspace, cluster.workspace.write("hosts", ""));
    const [setUp, start, , finalize] = codeBlocks("api.md", "sh", "With `pontoon migrate`")[0].split("\n");
    await shell(`${setUp}\n${start}`);
    await replaceBroker();
    await shell(`${setUp}\n${finalize}`);
    await finalized();
  });

  it("migrate with grpcurl", async function () {
    if (!findOnPath("grpcurl")) this.skip();
    const [start, finalize] = codeBlocks("api.md", "sh", "With grpcurl");
    const started = await shell(`${start}echo $ACTIVE`);
    assert.match(started, /"passed": true/);
    const setUp = `ACTIVE=${started.trim().split("\n").at(-1)}\n`;
    await assert.rejects(shell(setUp + finalize), /Code: FailedPrecondition/);
    await replaceBroker();
    await shell(setUp + finalize);
    await finalized();
  });

  it("migrate from TypeScript", async () => {
    const [example] = codeBlocks("api.md", "ts", "From TypeScript");
    const source = withOurPorts(example).replace(
      '"pontoon"',
      JSON.stringify(pathToFileURL(packagePath("api/index.ts"))),
    );
    const args = ["--import", import.meta.resolve("tsx"), cluster.workspace.write("example.mts", source)];
    await Promise.all([succeed(cluster.workspace, { program: process.execPath, args }), replaceBroker()]);
    await finalized();
  });
});
