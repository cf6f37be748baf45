import assert from "node:assert/strict";
import { TopicWatch } from "../../../migration/mirror/topic-watch.ts";

describe("the watch on topics during the first reading", () => {
  const CLAIMED_VERSION = 5;
  const claim = { isCurrent: (epoch) => epoch?.version === CLAIMED_VERSION };

  async function watching({ version = CLAIMED_VERSION, sync = async () => {} } = {}) {
    const server = {};
    const session = {
      state: "connected",
      onStateChange: (announce) => Object.assign(server, { announce }),
      watchTrees: async (_paths, notify) => Boolean(Object.assign(server, { notify })),
      sync,
      get: async () => ({ version }),
    };
    return { watch: await TopicWatch.open(async () => session), server };
  }

  it("names the topics of all that was reported before the server showed the claim", async () => {
    const { watch, server } = await watching();
    const asking = watch.changedBefore(claim);
    for (const path of ["/brokers/topics/a/partitions/0/state", "/config/topics/b", "/admin/delete_topics/a"]) {
      server.notify(path);
    }
    assert.deepEqual(await asking, ["a", "b"]);
  });

  it("is not believed if its server does not show the claim, or if it was ever cut off", async () => {
    assert.equal(await (await watching({ version: CLAIMED_VERSION - 1 })).watch.changedBefore(claim), undefined);
    const { watch, server } = await watching();
    server.announce("disconnected");
    server.announce("connected");
    assert.equal(await watch.changedBefore(claim), undefined);
  });

  it("does not wait for the answer of a server that is no longer trusted", async () => {
    const { watch, server } = await watching({ sync: () => new Promise(() => {}) });
    const asking = watch.changedBefore(claim);
    server.announce("disconnected");
    assert.equal(await asking, undefined);
  });
});
