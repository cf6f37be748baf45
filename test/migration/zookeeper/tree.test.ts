import assert from "node:assert/strict";
import { plantTree } from "../../../migration/zookeeper/tree.ts";

describe("planting a tree", () => {
  it("makes a deletion marker after its topic, so that the deletion is still pending in the copy", async () => {
    const paths = ["/admin/delete_topics", "/admin/delete_topics/t", "/brokers/topics/t"];
    async function* tree() {
      for (const path of paths) yield [{ path, data: Buffer.alloc(0), version: 0, ephemeral: false }];
    }
    const created = [];
    const multi = async (operations) => ({ ok: created.push(...operations.map(({ path }) => path)) > 0 });
    assert.equal(await plantTree({ multi }, tree()), 3);
    assert.deepEqual(created, ["/admin/delete_topics", "/brokers/topics/t", "/admin/delete_topics/t"]);
  });
});
