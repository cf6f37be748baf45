import assert from "node:assert/strict";
import { planReleases } from "../../../migration/rehearsal/release-plan.ts";
import { Workspace } from "../../../migration/rehearsal/workspace.ts";

describe("choosing a rehearsal's releases", () => {
  let workspace: Workspace;
  beforeEach(() => {
    workspace = new Workspace();
  });
  afterEach(() => workspace.close());

  const home = (version: string, name = version) => {
    const jar = workspace.write(`${name}/libs/kafka_2.13-${version}.jar`, "");
    return { path: workspace.path(name), release: { version, jars: [jar] } };
  };

  it("goes from 3.9.1 to Pontoon brokers unless told otherwise", () => {
    assert.deepEqual(planReleases({}), { from: ["3.9.1"], to: "pontoon" });
    assert.deepEqual(planReleases({ from: "3.6.2", to: "4.10.0" }), { from: ["3.6.2"], to: "4.10.0" });
  });

  it("gives each home the role that its release allows, in either order", () => {
    const [old, bridge, recent] = [home("3.6.2"), home("3.9.0"), home("4.0.1")];
    const plan = (...homes) => planReleases({ kafkaHome: homes.map(({ path }) => path) });
    assert.deepEqual(plan(recent, bridge), { from: [bridge.release], to: recent.release });
    assert.deepEqual(plan(bridge, old), { from: [old.release], to: bridge.release });
    assert.deepEqual(plan(recent), { from: ["3.9.1"], to: recent.release });
    assert.deepEqual(plan(old), { from: [old.release], to: "pontoon" });
  });

  it("mixes up to three releases, from homes and from Maven", () => {
    const { path, release } = home("3.3.2");
    assert.deepEqual(planReleases({ from: "3.9.1, 3.3.2", kafkaHome: [path] }).from, ["3.9.1", release]);
  });

  it("uses one 3.9 home at both ends if asked to", () => {
    const { path, release } = home("3.9.1");
    assert.deepEqual(planReleases({ kafkaHome: [path], to: "3.9.1" }), { from: [release], to: release });
  });

  it("leaves by way of Pontoon brokers only if the target cannot run beside the source", () => {
    assert.deepEqual(planReleases({ leave: true }), { from: ["3.9.1"], to: "4.2.1", leaveTo: "4.2.1" });
    assert.equal(planReleases({ leave: true, from: "3.3.2", to: "4.0.1" }).to, "4.0.1");
    for (const request of [{ from: "2.8.2" }, { from: "3.9.1,3.3.2" }, { from: "3.3.2", to: "4.0.1", secure: true }]) {
      const { to, leaveTo } = planReleases({ ...request, leave: true });
      assert.deepEqual([to, leaveTo], ["pontoon", request.to ?? "4.2.1"]);
    }
  });

  it("refuses what cannot work, as wrong usage", () => {
    home("3.9.0", "mixed");
    const refusals = [
      [{ from: "3.9" }, /"3.9" is not a Kafka release/],
      [{ to: "../4.2.1" }, /is not a Kafka release/],
      [{ from: "4.0.1" }, /cannot start from Kafka 4.0.1/],
      [{ from: "2.7.2" }, /cannot start from Kafka 2.7.2/],
      [{ to: "3.8.1" }, /3.8.1 cannot run on Pontoon's quorum/],
      [{ from: "2.8.2", to: "4.0.1" }, /cannot replicate from Kafka 2.8.2/],
      [{ from: "3.3.2", to: "4.2.1" }, /writes group offsets/],
      [{ from: "3.9.1,3.0.2", to: "4.0.1" }, /cannot replicate from Kafka 3.0.2/],
      [{ from: "3.6.2,3.7.2,3.8.1,3.9.1" }, /names 4 releases/],
      [{ to: "pontoon", leave: true }, /--leave ends on Apache Kafka/],
      [{ from: "," }, /names 0 releases/],
      [{ zookeeperRelease: "3.4.14" }, /not a release of ZooKeeper that Kafka runs on/],
      [{ to: "4.2.0" }, /stalls transactions/],
      [{ kafkaHome: [workspace.dir] }, /is not a Kafka home/],
      [{ kafkaHome: [home("3.9.1", "mixed").path] }, /mixes the jars of Kafka 3.9.0 and 3.9.1/],
      [{ from: "3.9.1", kafkaHome: [home("3.6.2").path] }, /holds Kafka 3.6.2, but this rehearsal goes from 3.9.1/],
    ] as const;
    for (const [request, message] of refusals) assert.throws(() => planReleases(request), { kind: "usage", message });
  });
});
