import assert from "node:assert/strict";
import { PontoonCluster } from "../support/pontoon-cluster.ts";
import { assertRefused } from "../support/refused-start.ts";
import { waitFor } from "../support/wait.ts";

describe("a controller whose log comes to a level that Pontoon lacks", () => {
  let cluster: PontoonCluster;
  afterEach(() => cluster?.close());

  it("stops, and then refuses to start without touching its directory", async () => {
    cluster = await PontoonCluster.start({ brokers: 0 });
    const [node] = cluster.controllers;
    const leadership = await waitFor("a leader", () => node.controllerNode.controller.active());
    leadership.append([{ type: "FeatureLevel", name: "future.version", featureLevel: 3 }]);
    assert.match((await waitFor("it to stop", () => node.failure)).message, /is at future.version 3,/);
    node.failure = undefined;
    await node.stop();
    await assertRefused(node, /data says that the cluster is at future.version 3,/, /disable --feature future.version/);
  });
});
