import assert from "node:assert/strict";
import { planReleases } from "../../../migration/rehearsal/release-plan.ts";
import { Workspace } from "../../../migration/rehearsal/workspace.ts";

describe("choosing a rehearsal's releases", () => {
  const original = process.env;
  let workspace: Workspace;
  beforeEach(() => {
    workspace = new Workspace();
    process.env = { PATH: workspace.dir, PONTOON_CACHE_DIR: workspace.path("cache") };
  });
  afterEach(async () => {
    process.env = original;
    await workspace.close();
  });

  const home = (version: string, name = version) => {
    const jar = workspace.write(`${name}/libs/kafka_2.13-${version}.jar`, "");
    return { path: workspace.path(name), release: { version, jars: [jar] } };
  };

  it("goes from 3.9.1 to 4.2.1 unless told otherwise", () => {
    assert.deepEqual(planReleases({}), { from: "3.9.1", to: "4.2.1" });
    assert.deepEqual(planReleases({ from: "3.6.2", to: "4.10.0" }), { from: "3.6.2", to: "4.10.0" });
  });

  it("gives each home the role that its release allows, in either order", () => {
    const [old, bridge, recent] = [home("3.6.2"), home("3.9.0"), home("4.0.1")];
    const plan = (...homes) => planReleases({ kafkaHome: homes.map(({ path }) => path) });
    assert.deepEqual(plan(recent, bridge), { from: bridge.release, to: recent.release });
    assert.deepEqual(plan(bridge, old), { from: old.release, to: bridge.release });
    assert.deepEqual(plan(recent), { from: "3.9.1", to: recent.release });
    assert.deepEqual(plan(old), { from: old.release, to: "4.2.1" });
  });

  it("uses a lone 3.9 home as the target too, but only when 4.2.1 cannot be had", () => {
    const { path, release } = home("3.9.1");
    assert.deepEqual(planReleases({ kafkaHome: [path] }), { from: release, to: release });
    workspace.write("cache/kafka-4.2.1/kafka.jar", "");
    assert.deepEqual(planReleases({ kafkaHome: [path] }), { from: release, to: "4.2.1" });
  });

  it("refuses what cannot work, as wrong usage", () => {
    home("3.9.0", "mixed");
    const refusals = [
      [{ from: "3.9" }, /"3.9" is not a Kafka release/],
      [{ to: "../4.2.1" }, /is not a Kafka release/],
      [{ from: "4.0.1" }, /cannot start from Kafka 4.0.1/],
      [{ from: "2.7.2" }, /cannot start from Kafka 2.7.2/],
      [{ to: "3.8.1" }, /3.8.1 cannot run on Pontoon's quorum/],
      [{ to: "4.2.0" }, /stalls transactions/],
      [{ kafkaHome: [workspace.dir] }, /is not a Kafka home/],
      [{ kafkaHome: [home("3.9.1", "mixed").path] }, /mixes the jars of Kafka 3.9.0 and 3.9.1/],
      [{ from: "3.9.1", kafkaHome: [home("3.6.2").path] }, /holds Kafka 3.6.2, but this rehearsal goes from 3.9.1/],
    ] as const;
    for (const [request, message] of refusals) assert.throws(() => planReleases(request), { kind: "usage", message });
  });
});
