// One real cluster goes across and back with the exported client, and then for good with a client made from the protos.
import assert from "node:assert/strict";
import { readFileSync, statSync } from "node:fs";
import { promisify } from "node:util";
import { status as Code, credentials, loadPackageDefinition } from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";
import { MigrationClient } from "../../api/index.ts";
import { packagePath } from "../../src/base/package.ts";
import { type Controllers, describeWithKafka, type KafkaCluster } from "../support/kafka.ts";
import { waitFor } from "../support/wait.ts";

describeWithKafka("a migration over gRPC", function (kafka) {
  this.bail(true);
  let cluster: KafkaCluster;
  let controllers: Controllers;
  before(async () => {
    cluster = await kafka.cluster({ brokers: 1 });
    controllers = await kafka.controllers(cluster, { count: 1 });
  });

  it("is not started with a timeout or a broker id that makes no sense", async () => {
    const client = new MigrationClient(controllers.control);
    for (const options of [{ timeoutMs: 0 }, { timeoutMs: Number.NaN }, { allowDown: [-1] }, { allowDown: ["1"] }]) {
      await assert.rejects(client.start(options), { kind: "usage" });
    }
    assert.equal((await client.status()).phase, "zookeeper");
  });

  it("is refused, with the findings, while preflight fails", async () => {
    const client = new MigrationClient(controllers.control);
    await controllers.nodes[0].restart({ "num.partitions": "7" });
    assert.equal((await client.preflight()).passed, false);
    await assert.rejects(client.start(), { name: "OperatorError", kind: "refused", message: /num\.partitions/ });
    await controllers.nodes[0].restart();
  });

  it("is started and rolled back by the exported client, which waits for each outcome", async () => {
    const client = new MigrationClient([controllers.control]);
    assert.equal((await client.start({ timeoutMs: 60_000 })).takenOver, true);
    await waitFor("the two stores to agree", async () => (await client.verify()).passed);
    await assert.rejects(client.finalize({ force: true }), { kind: "refused" });
    const phases = new Set();
    const watchToTheEnd = async () => {
      for await (const { phase } of client.watch({ timeoutMs: 1_000 })) phases.add(phase);
    };
    await assert.rejects(watchToTheEnd, { kind: "timeout" });
    assert.deepEqual([...phases], ["bridged"]);
    assert.equal((await client.rollback()).phase, "zookeeper");
    await waitFor("preflight to pass again", async () => (await client.preflight()).passed, 60_000);
  });

  it("is started and finalized by a client built only from the protos", async () => {
    const definition = loadSync(packagePath("proto/pontoon/v1/migration.proto"), { enums: String, defaults: true });
    const { MigrationService } = loadPackageDefinition(definition).pontoon.v1;
    const client = new MigrationService(controllers.control, credentials.createInsecure(), {
      "grpc.enable_http_proxy": 0,
    });
    const call = (method: string) => promisify(client[method].bind(client))({});
    const until = async (reached: (status) => boolean) => {
      for await (const { status } of client.WatchStatus({}).on("error", () => {})) if (reached(status)) return;
      assert.fail("the watch ended");
    };
    try {
      assert.equal((await call("StartMigration")).report.passed, true);
      await until(({ takenOver, canUpgradeBrokers }) => takenOver && canUpgradeBrokers);
      await assert.rejects(call("FinalizeMigration"), { code: Code.FAILED_PRECONDITION });

      const broker = cluster.broker(1);
      await broker.stop();
      const configFile = await controllers.migrateBroker(broker, "pontoon");
      await broker.start({ pontoon: true, configFile });
      await until(({ canFinalize }) => canFinalize);

      await call("FinalizeMigration");
      await until(({ phase }) => phase === "PHASE_FINALIZED");
    } finally {
      client.close();
    }
  });

  it("can be finalized again, which says where the tree was saved, but not rolled back", async () => {
    const client = new MigrationClient(controllers.control);
    const { phase, backup } = await client.finalize();
    assert.deepEqual([phase, statSync(backup.file).mode & 0o777], ["finalized", 0o600]);
    assert.match(readFileSync(backup.file, "utf8"), /^\{"path":"\/cluster\/id"/m);
    await assert.rejects(client.rollback(), { kind: "refused" });
    assert.equal((await client.status()).brokers[0].kind, "pontoon");
  });
});

describe("the exported client", () => {
  it("refuses what is not an address", () => {
    for (const addresses of ["", [], ":9094", "http://c1:9094", ["c1:9094", "c2:0"], undefined]) {
      assert.throws(() => new MigrationClient(addresses), { name: "OperatorError", kind: "usage" });
    }
  });
});
