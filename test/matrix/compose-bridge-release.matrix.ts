// The profile bridge-release of docker-compose.yml, as local processes. Needs redis-server.
import assert from "node:assert/strict";
import { MIGRATION_FILE } from "../deploy/compose-file.ts";
import { LocalCompose } from "../deploy/local-compose.ts";
import { follow } from "../deploy/manual.ts";
import { describeWithKafka } from "../support/kafka.ts";
import { waitFor } from "../support/wait.ts";

describeWithKafka("the profile bridge-release, as local processes", function (kafka) {
  this.timeout(600_000).bail(true);
  let compose: LocalCompose;
  before(async () => {
    compose = await LocalCompose.open(kafka.workspace, MIGRATION_FILE);
  });

  const migrate = async (verb: string) =>
    JSON.parse((await compose.exec("controller-1", ["pontoon", "migrate", verb, "--json"])).stdout);

  it("starts bridged, with bridge-release brokers beside Pontoon's, under traffic", async () => {
    assert.match(await follow(compose, "Start that cluster"), /^Phase +bridged$/m);
    assert.deepEqual(
      (await migrate("status")).brokers.map(({ id, kind, alive }) => `${id} ${kind} ${alive}`),
      ["4 legacy true", "5 legacy true", "6 pontoon true", "7 pontoon true"],
    );
    await waitFor("the traffic to flow", () => /^40$/m.test(compose.container("bridge-consumer").log()), 90_000);
    assert.doesNotMatch(compose.container("bridge-producer").log(), /producer_send_error/);
  });

  it("has created its topics through the controller, with no broker writing them to ZooKeeper", async () => {
    const { differences, topicsCompared, brokersCompared } = await migrate("verify");
    assert.deepEqual([differences, topicsCompared, brokersCompared], [[], 2, 4]);
    assert.equal((await migrate("status")).directWrites, 0);
  });

  it("is left as it is by another `up`, and is removed", async () => {
    await follow(compose, "Start that cluster");
    await follow(compose, "Remove that cluster");
  });
});
