// What can be told from the compose files without running them. test/matrix runs them.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { bridgeConfigOf } from "../../migration/phases/config.ts";
import { controllerDefaultsOf } from "../../migration/preflight/carried-settings.ts";
import { packagePath } from "../../src/base/package.ts";
import { Settings } from "../../src/base/settings.ts";
import { brokerConfigOf } from "../../src/node/broker-config.ts";
import { nodeConfigOf } from "../../src/node/config.ts";
import { ALL_REPLACED, type ComposeService, FRESH_FILE, MIGRATION_FILE, readComposeFile } from "./compose-file.ts";

const VOTERS = new Map([["controller.quorum.voters", "3000@controller-1:9093"]]);

function settingsOf({ mounts }: ComposeService, overrides?: Map<string, string>) {
  return Settings.fromFile(mounts.find(({ target }) => target === "/etc/pontoon/node.properties").source, overrides);
}

function assertOnVolume({ name, mounts }: ComposeService, path: string) {
  const isKept = mounts.some(({ type, target }) => type === "volume" && `${path}/`.startsWith(`${target}/`));
  assert.ok(isKept, `${name} keeps ${path} on a volume`);
}

/** Other containers reach a service by its name, and the host by a published port. */
function assertReachable({ name, ports, published }: ComposeService, { host, port }: { host: string; port: number }) {
  const isReachable =
    host === name ? ports.includes(port) : published.some((at) => at.host === host && at.port === port);
  assert.ok(isReachable, `${name} is reached at ${host}:${port}`);
}

for (const [title, file, variables] of [
  ["docker-compose.yml", MIGRATION_FILE, {}],
  ["docker-compose.yml with every broker replaced", MIGRATION_FILE, ALL_REPLACED],
  ["compose.fresh.yml", FRESH_FILE, {}],
] as const) {
  describe(title, () => {
    const { services, volumes } = readComposeFile(file, variables);
    const named = (prefix: string) => services.filter(({ name }) => name.startsWith(prefix));

    it("publishes each port once, and on loopback only", () => {
      const published = services.flatMap((service) => service.published);
      assert.deepEqual([...new Set(published.map(({ host }) => host))], ["127.0.0.1"]);
      assert.equal(new Set(published.map(({ port }) => port)).size, published.length);
    });

    it("pins its images, checks each server's health, and leaves time for a hand-over", () => {
      for (const { name, image, build, ports, healthCheck, graceMs } of services) {
        assert.ok(build ? existsSync(`${build}/Dockerfile`) : /:\d+\.\d+\.\d+/.test(image), name);
        assert.ok(ports.length === 0 || ports.includes(Number(healthCheck.find((word) => /^\d+$/.test(word)))), name);
        assert.ok(graceMs > 30_000, name);
      }
    });

    it("gives each volume to one service, and mounts only files that exist", () => {
      const mounts = services.flatMap((service) => service.mounts);
      const used = mounts.filter(({ type }) => type === "volume").map(({ source }) => source);
      assert.deepEqual(used.sort(), volumes.toSorted());
      for (const { type, source } of mounts) assert.ok(type === "volume" || existsSync(source), source);
    });

    it("has three controllers that agree with the brokers, and wait for no other service", () => {
      assert.equal(named("controller-").length, 3);
      for (const service of named("controller-")) {
        const config = nodeConfigOf(settingsOf(service));
        const self = config.voters.find(({ id }) => id === config.nodeId);
        for (const address of [self, ...(bridgeConfigOf(config)?.gateway ?? [])]) assertReachable(service, address);
        assertOnVolume(service, config.directory);
        assert.deepEqual(controllerDefaultsOf(config.settings), controllerDefaultsOf(settingsOf(named("broker-")[0])));
        assert.deepEqual(service.dependsOn, {});
      }
    });

    it("has brokers with configs that a Pontoon broker accepts", () => {
      const ids = named("broker-").map((service) => {
        const config = brokerConfigOf(settingsOf(service, VOTERS), { isCombined: false });
        for (const { advertised } of config.listeners) assertReachable(service, advertised);
        for (const directory of config.logDirectories) assertOnVolume(service, directory);
        return config.nodeId;
      });
      assert.deepEqual(ids, file === FRESH_FILE ? [1, 2, 3] : [1, 2, 3, 4, 5, 6, 7]);
    });
  });
}

describe("the Dockerfile", () => {
  const read = (name: string) => readFileSync(packagePath(name), "utf8");

  it("ends as the user of Kafka's image", () => {
    assert.deepEqual(
      read("Dockerfile")
        .split(/^FROM /m)
        .at(-1)
        .match(/^USER .*/gm),
      ["USER 1000:1000"],
    );
  });

  it("is given every folder that the build compiles", () => {
    // The build writes `generated` itself.
    const lines = [...read(".dockerignore").split("\n"), "!generated"];
    for (const folder of JSON.parse(read("tsconfig.json")).include) assert.ok(lines.includes(`!${folder}`), folder);
  });
});
