import assert from "node:assert/strict";
import { Churn } from "../../../../migration/rehearsal/faults/churn.ts";
import { JavaException } from "../../../../migration/rehearsal/java-program.ts";

/** Its cluster keeps no topic, whatever it answers. */
async function churnAfterOneTurn(createTopic: () => Promise<void>) {
  const churn = new Churn({ brokers: [{ id: 1 }], admin: { createTopic, listTopics: async () => [] } } as never);
  await churn.turn();
  return churn;
}

describe("admin changes under faults", () => {
  it("fail their check if an acknowledged one is missing", async () => {
    const churn = await churnAfterOneTurn(async () => {});
    await assert.rejects(churn.check(), /churn-0 is absent/);
  });

  it("fail their check if none was acknowledged, since nothing was then put to the test", async () => {
    const churn = await churnAfterOneTurn(() => Promise.reject(new JavaException("TimeoutException", "")));
    await assert.rejects(churn.check(), /None of the 1 admin changes was acknowledged/);
  });
});
