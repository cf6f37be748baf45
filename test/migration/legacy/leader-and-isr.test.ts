import assert from "node:assert/strict";
import { sendLeaderAndIsr } from "../../../migration/legacy/leader-and-isr.ts";
import { encodeReply } from "../../../src/network/dispatch.ts";
import { writeRequestHeader } from "../../../src/protocol/headers.ts";
import { LeaderAndIsr } from "../../../src/protocol/messages/leader-and-isr.ts";
import { Writer } from "../../../src/protocol/writer.ts";

describe("a LeaderAndIsr that is sent in slices", () => {
  const indexes = Array.from({ length: 400 }, (_, index) => index);
  const topicStates = Array.from({ length: 100 }, (_, at) => ({
    topicName: `t${at}`,
    topicId: Buffer.alloc(16, at).toString("base64url"),
    partitionStates: indexes.map((partitionIndex) => ({ partitionIndex, isr: [at], leaderRecoveryState: 1 })),
  }));
  const body = { controllerId: 3000, controllerEpoch: 7, brokerEpoch: 2n ** 40n, topicStates };
  const answer = {
    errorCode: 0,
    topics: topicStates.map(({ topicId }) => ({
      topicId,
      partitionErrors: indexes.map((partitionIndex) => ({ partitionIndex, errorCode: partitionIndex % 2 })),
    })),
  };

  async function exchange(highestVersion, reply) {
    const events = [];
    const client = {
      versions: async () => new Map([[LeaderAndIsr.key, { min: 0, max: highestVersion }]]),
      relay: async (frame) => {
        events.push(frame);
        return reply;
      },
    };
    const call = { address: { host: "broker", port: 9092 }, takeTurn: async () => events.push("turn") };
    return { response: await sendLeaderAndIsr(client, body, call), events };
  }

  for (const [offered, apiVersion] of [
    [5, 5],
    [7, 6],
  ]) {
    it(`has the bytes of version ${apiVersion} written at once, with turns for other work on either side`, async () => {
      const { response, events } = await exchange(offered, encodeReply(LeaderAndIsr, answer, apiVersion, 0));
      const whole = new Writer();
      writeRequestHeader(whole, LeaderAndIsr, { apiVersion, correlationId: 0, clientId: "pontoon" });
      LeaderAndIsr.request.write(whole, body, apiVersion);
      assert.ok(events.find(Buffer.isBuffer).equals(whole.finish()));
      assert.deepEqual([events[0], events.at(-1), response], ["turn", "turn", answer]);
    });
  }

  it("is a failed call if the broker is too old, or its reply is cut short", async () => {
    await assert.rejects(exchange(4, undefined), { name: "NetworkError", message: /does not serve LeaderAndIsr/ });
    const cut = encodeReply(LeaderAndIsr, answer, 6, 0).subarray(0, -100);
    await assert.rejects(exchange(6, cut), { name: "NetworkError", message: /LeaderAndIsr reply is malformed/ });
  });
});
