import assert from "node:assert/strict";
import { JavaProgram } from "../../migration/rehearsal/java-program.ts";
import { packagePath } from "../../src/base/package.ts";
import { seededRandom } from "../../src/base/random.ts";
import { RateMeter } from "../../src/security/quotas/meters.ts";
import { describeWithKafka } from "../support/kafka.ts";

describeWithKafka("a rate meter beside Apache's", (kafka) => {
  it("throttles for as long, on generated traffic", async () => {
    const java = await JavaProgram.start(kafka.workspace, "3.9.1", packagePath("test/security/ApacheMeters.java"));
    let throttled = 0;
    for (let seed = 0; seed < 30; seed++) {
      const random = seededRandom(seed);
      const windows = { count: [11, 2, 5][seed % 3], sizeMs: 1000 * (1 + (seed % 2)) };
      let nowMs = 0;
      const steps = Array.from({ length: 300 }, () => {
        nowMs += random.below(random.below(30) === 0 ? 15_000 : 600);
        return { nowMs, amount: random.below(1_000) };
      });
      const theirs = await java.call<number[]>("throttles", { ...windows, bound: 1_000, steps });
      const meter = new RateMeter(windows);
      for (const [at, step] of steps.entries()) {
        meter.record(step.amount, step.nowMs);
        assert.equal(meter.throttleMs(1_000, step.nowMs), theirs[at], `seed ${seed}, step ${at}`);
        throttled += Number(theirs[at] > 0);
      }
    }
    assert.ok(throttled > 1_000);
  });
});
