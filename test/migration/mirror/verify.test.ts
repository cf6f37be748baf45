import assert from "node:assert/strict";
import { topicConfigDifferences } from "../../../migration/mirror/verify.ts";

describe("a difference in a topic's config", () => {
  it("shows the values of Kafka's keys, and not those of a plug-in's", () => {
    const config = (value: string) => new Map(Object.entries({ "retention.ms": value, "vault.token": value }));
    assert.deepEqual(topicConfigDifferences("orders", config("1"), config("2")).map(Object.values), [
      ["/config/topics/orders", "retention.ms=1", "retention.ms=2"],
      ["/config/topics/orders", "a secret vault.token", "a different one"],
    ]);
  });
});
