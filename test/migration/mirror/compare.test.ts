import assert from "node:assert/strict";
import { allTopicNames, NAMES_AT_ONCE } from "../../../migration/mirror/compare.ts";
import { Paths } from "../../../migration/zookeeper/paths.ts";
import { systemClock } from "../../../src/base/clock.ts";
import { EMPTY_IMAGE } from "../../../src/metadata/image.ts";

describe("the names of all topics", () => {
  it("are gathered once each, and other work runs in between", async () => {
    const names = Array.from({ length: NAMES_AT_ONCE + 1 }, (_, at) => `t${at}`);
    const zookeeper = { children: async (path) => (path === Paths.topics ? names : ["t0", "deleted"]) };
    let hadTurn = false;
    setImmediate(() => {
      hadTurn = true;
    });
    assert.deepEqual(await allTopicNames(zookeeper, EMPTY_IMAGE, systemClock), [...names, "deleted"]);
    assert.ok(hadTurn);
  });
});
