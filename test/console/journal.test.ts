import assert from "node:assert/strict";
import { rootLevelOf } from "../../src/admin/broker-loggers.ts";
import { systemClock } from "../../src/base/clock.ts";
import { createLogger } from "../../src/base/logger.ts";
import { Journal } from "../../src/console/journal.ts";

describe("a logger that also writes the console's journal", () => {
  it("shares its level, so that a combined node's can be read and changed", () => {
    const logger = createLogger("warn", "json");
    const tapped = new Journal(systemClock).tap(logger).child({ nodeId: 1 });
    assert.equal(rootLevelOf(tapped), "WARN");
    tapped.verbosity.level = "debug";
    assert.equal(rootLevelOf(logger), "DEBUG");
  });
});
