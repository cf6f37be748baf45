import assert from "node:assert/strict";
import { alterLoggers, rootLevelOf } from "../../src/admin/broker-loggers.ts";
import { createLogger } from "../../src/base/logger.ts";
import { ConfigOperation } from "../../src/protocol/messages/alter-configs.ts";

describe("a broker's log level", () => {
  it("changes for every part of the node, unless the request only validates", () => {
    const root = createLogger("info");
    const [broker, fetcher] = [root.child({ nodeId: 1 }), root.child({ leaderId: 2 })];
    const set = (value, validateOnly) =>
      alterLoggers(broker, [{ name: "root", value, configOperation: ConfigOperation.SET }], validateOnly);
    set("ERROR", true);
    assert.equal(rootLevelOf(fetcher), "INFO");
    set("TRACE", false);
    assert.equal(rootLevelOf(fetcher), "DEBUG");
  });
});
