// The walk-through of docs/docker.md, on the services of docker-compose.yml as local processes. Needs redis-server.
import assert from "node:assert/strict";
import { readFileSync, renameSync } from "node:fs";
import { MIGRATION_FILE } from "../deploy/compose-file.ts";
import { LocalCompose } from "../deploy/local-compose.ts";
import { follow } from "../deploy/manual.ts";
import { describeWithKafka } from "../support/kafka.ts";
import { waitFor } from "../support/wait.ts";

const BROKERS = ["broker-1", "broker-2", "broker-3"];

describeWithKafka("docker-compose.yml, as local processes", function (kafka) {
  this.timeout(600_000).bail(true);
  let compose: LocalCompose;
  before(async () => {
    compose = await LocalCompose.open(kafka.workspace, MIGRATION_FILE);
  });

  const linesOf = (name: string) => readFileSync(compose.container(name).logFile, "utf8").split("\n").slice(0, -1);
  const events = (name: string) =>
    linesOf("producer")
      .filter((line) => line.includes(`"name":"${name}"`))
      .map((line) => JSON.parse(line));
  const acknowledged = () => events("producer_send_success").map(({ value }) => value);
  const consumed = () => linesOf("consumer").filter((line) => /^\d+$/.test(line));

  async function expectCluster(phase: string, kinds: string[]) {
    const { stdout } = await compose.exec("controller-1", ["pontoon", "migrate", "status", "--json"]);
    const status = JSON.parse(stdout);
    assert.deepEqual([status.phase, status.brokers.map(({ kind }) => kind)], [phase, kinds]);
    const wanted = consumed().length + 20;
    await waitFor("the traffic to flow", () => consumed().length >= wanted, 90_000);
  }

  it("lets a new controller wait for ZooKeeper, and stops it cleanly meanwhile", async () => {
    for (const name of ["controller-1", "controller-2"]) {
      await compose.start(name);
      await compose.container(name).waitForLog("a warning", /waiting for a cluster in ZooKeeper/);
    }
    assert.equal(await compose.isHealthy("controller-1"), false);
    await compose.stop("controller-2");
    await compose.up(["zookeeper"]);
    await compose.container("controller-1").waitForLog("a second warning", /it has no \/cluster\/id/);
  });

  it("comes up on ZooKeeper, with traffic", async () => {
    assert.match(await follow(compose, "Start it"), /^Phase +zookeeper$/m);
    await expectCluster("zookeeper", ["legacy", "legacy", "legacy"]);
  });

  it("takes over", async () => {
    await follow(compose, "Take over");
    await expectCluster("bridged", ["legacy", "legacy", "legacy"]);
  });

  it("is mixed after one replacement, and another `up` changes nothing", async () => {
    await follow(compose, "Replace one broker");
    const before = BROKERS.map((name) => compose.container(name));
    await compose.up();
    assert.ok(before.every((child) => child.running));
    await expectCluster("bridged", ["pontoon", "legacy", "legacy"]);
  });

  it("keeps Kafka off a replaced broker's volume when .env is lost", async () => {
    const [env, aside] = [".env", "env-aside"].map((name) => compose.workspace.path(name));
    renameSync(env, aside);
    const { exitCode, stderr } = await compose.run("broker-1");
    renameSync(aside, env);
    assert.equal(exitCode, 3);
    assert.match(stderr, /has been replaced/);
  });

  it("replaces the others, finalizes, and runs without ZooKeeper", async () => {
    await follow(compose, "Replace the others");
    await expectCluster("upgraded", ["pontoon", "pontoon", "pontoon"]);
    await follow(compose, "Finalize");
    await expectCluster("finalized", ["pontoon", "pontoon", "pontoon"]);
  });

  it("failed no write, and the consumer read every one", async () => {
    await compose.stop("producer");
    assert.deepEqual(events("producer_send_error"), []);
    const unread = () => {
      const read = new Set(consumed());
      return acknowledged().filter((value) => !read.has(value));
    };
    await waitFor("the consumer to catch up", () => unread().length === 0).catch(() => assert.deepEqual(unread(), []));
  });

  it("has each write exactly once after a restart of everything but ZooKeeper", async () => {
    await compose.down();
    await compose.up(BROKERS);
    const args = ["-b", compose.onHost("127.0.0.1:19092"), "-t", "numbers", "-C", "-e", "-q"];
    const { stdout } = await compose.workspace.run("kcat", { program: "kcat", args });
    assert.deepEqual(stdout.trim().split("\n").sort(), acknowledged().sort());
  });

  it("is removed", () => follow(compose, "Remove it"));
});
