// deploy/compose.fresh.yml as local processes, and both files before the compose client. Needs redis-server and kcat.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { devNull } from "node:os";
import { findOnPath } from "../../migration/rehearsal/toolchain.ts";
import { ALL_REPLACED, FRESH_FILE, MIGRATION_FILE, readComposeFile } from "../deploy/compose-file.ts";
import { LocalCompose } from "../deploy/local-compose.ts";
import { follow } from "../deploy/manual.ts";
import { describeWithKafka } from "../support/kafka.ts";

const BROKERS = ["broker-1", "broker-2", "broker-3"];
const CONTROLLERS = ["controller-1", "controller-2", "controller-3"];

describeWithKafka("deploy/compose.fresh.yml, as local processes", function (kafka) {
  this.bail(true);
  let compose: LocalCompose;
  before(async () => {
    compose = await LocalCompose.open(kafka.workspace, FRESH_FILE);
  });

  it("lets brokers wait for controllers whose names do not resolve, and stops one cleanly meanwhile", async () => {
    for (const name of BROKERS) await compose.start(name);
    for (const name of BROKERS) await compose.container(name).waitForLog("a warning", /waiting for a controller/);
    assert.equal(await compose.isHealthy("broker-1"), false);
    await compose.stop("broker-3");
  });

  it("starts a controller alone, and stops a broker cleanly that waits for a quorum", async () => {
    await compose.up(["controller-3"]);
    await compose.stop("broker-2");
    assert.equal(await compose.isHealthy("broker-1"), false);
  });

  it("comes up, and gives back what it is given", async () => {
    const waiting = compose.container("broker-1");
    assert.equal(await follow(compose, "Start and use it"), "hello\n");
    assert.ok(waiting.running);
  });

  it("stops a broker within the grace period when its quorum is frozen", async () => {
    for (const name of CONTROLLERS) compose.container(name).signal("SIGSTOP");
    await compose.stop("broker-3");
    for (const name of CONTROLLERS) compose.container(name).signal("SIGCONT");
    await compose.up();
  });

  it("stops brokers within the grace period when their quorum is gone, and keeps the data", async () => {
    for (const name of CONTROLLERS) await compose.stop(name);
    await Promise.all(BROKERS.map((name) => compose.stop(name)));
    assert.equal(await follow(compose, "Start and use it"), "hello\nhello\n");
  });

  it("is removed", () => follow(compose, "Remove that one"));
});

describe("the compose client", () => {
  const client = findOnPath("docker-compose");
  before(function () {
    if (!client) this.skip();
  });

  for (const [title, file, variables] of [
    ["docker-compose.yml", MIGRATION_FILE, {}],
    ["docker-compose.yml with every broker replaced", MIGRATION_FILE, ALL_REPLACED],
    ["compose.fresh.yml", FRESH_FILE, {}],
  ] as const) {
    it(`accepts ${title}, and reads it as the tests do`, () => {
      const args = ["--env-file", devNull, "-f", file, "--profile", "*", "config", "--format", "json"];
      const env = { HOME: process.env["HOME"], ...variables };
      const { services } = JSON.parse(execFileSync(client, args, { env, encoding: "utf8" }));
      const ours = readComposeFile(file, variables).services;
      assert.deepEqual(Object.keys(services).sort(), ours.map(({ name }) => name).sort());
      for (const { name, ports: _, graceMs, dependsOn, ...service } of ours) {
        const { image, build, command, environment = {}, volumes, ports = [], profiles = [], ...rest } = services[name];
        assert.deepEqual(service, {
          ...{
            image,
            build: build?.context,
            command,
            environment,
            profiles,
            healthCheck: rest.healthcheck?.test.slice(1),
          },
          mounts: volumes.map(({ type, source, target }) => ({ type, source, target })),
          published: ports.map((each) => ({ host: each.host_ip, port: Number(each.published), target: each.target })),
        });
        assert.equal(rest.stop_grace_period, `${graceMs / 1000}s`);
        assert.deepEqual(Object.keys(rest.depends_on ?? {}).sort(), Object.keys(dependsOn).sort());
      }
    });
  }
});
