import assert from "node:assert/strict";
import { runUntilStopped } from "../../cli/until-stopped.ts";

describe("running until stopped", () => {
  it("leaves either signal to end the process after the first, and throws a failure during the stop", async () => {
    const others = () => ["SIGINT", "SIGTERM"].map((name) => process.listenerCount(name));
    const before = others();
    const running = runUntilStopped(async ({ onFatal }) => ({ close: async () => onFatal(new Error("the disk")) }));
    process.listeners("SIGTERM").at(-1)("SIGTERM");
    assert.deepEqual(others(), before);
    await assert.rejects(running, /the disk/);
  });
});
