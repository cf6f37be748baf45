import assert from "node:assert/strict";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { checkBackup, restoreBackup } from "../../../migration/zookeeper/backup.ts";
import { runCli } from "../../support/cli.ts";
import { describeWithKafka, type ZooKeeperServer } from "../../support/kafka.ts";
import { configFor, createTree, fixtureTree, plantTree, sessionsPerTest } from "../../support/znodes.ts";

const STATE = "/brokers/topics/clicks/partitions/0/state";
const BINARY = Buffer.from([0xff, 0xfe, 0, 1]);
const linesOf = (file: string) => readFileSync(file, "utf8").trim().split("\n").map(JSON.parse);

describeWithKafka("migrate backup and migrate restore", (kafka) => {
  const open = sessionsPerTest();
  const tree = new Map([...fixtureTree("3.3.2"), ["/a-tool", BINARY], [`${STATE}/odd`, Buffer.from("child")]]);
  let server: ZooKeeperServer;
  let source: string;
  let file: string;
  const restore = (from: string, chroot: string) =>
    runCli(["migrate", "restore", "--from", from, "--zookeeper", server.address + chroot, "--yes"]);

  before(async () => {
    server = await kafka.zookeeper();
    source = await plantTree(server.address, tree);
    file = kafka.workspace.path("tree.jsonl");
  });

  it("saves every znode under the chroot, parents first, in a file that only its owner can read", async () => {
    const rewrite = { type: "set", path: STATE, data: tree.get(STATE), version: -1 };
    await (await open(source)).multi([rewrite, rewrite, rewrite]);
    const { code, stdout } = await runCli(["migrate", "backup", "--zookeeper", source, "--out", file, "--json"]);
    assert.deepEqual([code, JSON.parse(stdout).znodes, statSync(file).mode & 0o777], [0, tree.size, 0o600]);
    const paths = linesOf(file).map(({ path }) => path);
    assert.deepEqual(paths.toSorted(), [...tree.keys()].sort());
    for (const [at, path] of paths.entries()) assert.ok(paths.indexOf(path.replace(/\/[^/]+$/, "")) < at, path);
  });

  it("restores the bytes and the partition epochs, but neither the claim nor old notices", async () => {
    assert.equal((await restore(file, "/new/home")).code, 0);
    const restored = await open(`${server.address}/new/home`);
    const znodes = await restored.getMany([...tree.keys()]);
    for (const [at, [path, data]] of [...tree].entries()) {
      assert.deepEqual(znodes[at]?.data, path === "/controller" || /changes\/./.test(path) ? undefined : data, path);
    }
    assert.equal((await restored.get(STATE)).version, 3);
  });

  it("overwrites no tree, and writes nothing from a damaged file", async () => {
    const torn = kafka.workspace.write("torn.jsonl", readFileSync(file).subarray(0, -5));
    const [taken, damaged] = await Promise.all([restore(file, "/new/home"), restore(torn, "/torn")]);
    assert.deepEqual([taken.code, damaged.code], [3, 1]);
    assert.match(damaged.stderr, new RegExp(`^Error: Line ${tree.size} of .*torn.jsonl is not a saved znode`));
    assert.equal(await (await open(server.address)).get("/torn"), undefined);
  });

  it("refuses a file that is cut at the end of any line", async () => {
    const lines = readFileSync(file, "utf8").split(/(?<=\n)/);
    for (let count = 1; count < lines.length; count += count < 3 || count > lines.length - 9 ? 1 : 7) {
      const cut = kafka.workspace.write("cut.jsonl", lines.slice(0, count).join(""));
      await assert.rejects(checkBackup(cut), new RegExp(`cut.jsonl is cut short: it ends at line ${count},`));
    }
    assert.equal((await restore(kafka.workspace.path("cut.jsonl"), "/cut")).code, 1);
    assert.equal(await (await open(server.address)).get("/cut"), undefined);
  });

  it("restores a file whose ends are not marked, as release 0.1.0 wrote them", async () => {
    const lines = linesOf(file).map(({ first, last, ...znode }) => `${JSON.stringify(znode)}\n`);
    const config = configFor(`${server.address}/unmarked`);
    await restoreBackup(kafka.workspace.write("unmarked.jsonl", lines.join("")), config);
    assert.equal((await (await open(`${server.address}/unmarked`)).get(STATE)).version, 3);
  });

  it("takes only Kafka's znodes from an ensemble's root, and overwrites no file", async () => {
    await createTree(await open(server.address), [["/cluster"], ["/cluster/id", '{"id":"x"}'], ["/hbase", "theirs"]]);
    const out = kafka.workspace.path("root.jsonl");
    const backUp = () => runCli(["migrate", "backup", "--zookeeper", server.address, "--out", out]);
    assert.deepEqual([(await backUp()).code, (await backUp()).code], [0, 3]);
    assert.deepEqual(
      linesOf(out).map(({ path }) => path),
      ["/cluster", "/cluster/id"],
    );
    assert.deepEqual(
      readdirSync(kafka.workspace.dir).filter((name) => name.endsWith(".tmp")),
      [],
    );
  });
});
