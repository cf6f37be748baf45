import assert from "node:assert/strict";
import { sendLeaderAndIsr, sendUpdateMetadata } from "../../../migration/legacy/sliced-requests.ts";
import { encodeReply } from "../../../src/network/dispatch.ts";
import { writeRequestHeader } from "../../../src/protocol/headers.ts";
import { LeaderAndIsr } from "../../../src/protocol/messages/leader-and-isr.ts";
import { UpdateMetadata } from "../../../src/protocol/messages/update-metadata.ts";
import { Writer } from "../../../src/protocol/writer.ts";

const indexes = Array.from({ length: 400 }, (_, index) => index);
const topicStates = Array.from({ length: 100 }, (_, at) => ({
  topicName: `t${at}`,
  topicId: Buffer.alloc(16, at).toString("base64url"),
  partitionStates: indexes.map((partitionIndex) => ({ partitionIndex, isr: [at], leaderRecoveryState: 1 })),
}));
const header = { controllerId: 3000, controllerEpoch: 7, brokerEpoch: 2n ** 40n };

async function exchange({ api, send, body }, highestVersion, reply) {
  const events = [];
  const client = {
    versions: async () => new Map([[api.key, { min: 0, max: highestVersion }]]),
    relay: async (frame) => {
      events.push(frame);
      return reply;
    },
  };
  const call = { client, address: { host: "broker", port: 9092 }, takeTurn: async () => events.push("turn") };
  return { response: await send(body, call), events };
}

function writtenAtOnce({ api, body }, apiVersion) {
  const writer = new Writer();
  writeRequestHeader(writer, api, { apiVersion, correlationId: 0, clientId: "pontoon" });
  api.request.write(writer, body, apiVersion);
  return writer.finish();
}

describe("a LeaderAndIsr that is sent in slices", () => {
  const request = { api: LeaderAndIsr, send: sendLeaderAndIsr, body: { ...header, topicStates } };
  const answer = {
    errorCode: 0,
    topics: topicStates.map(({ topicId }) => ({
      topicId,
      partitionErrors: indexes.map((partitionIndex) => ({ partitionIndex, errorCode: partitionIndex % 2 })),
    })),
  };

  for (const [offered, apiVersion] of [
    [5, 5],
    [7, 6],
  ]) {
    it(`has the bytes of version ${apiVersion} written at once, with turns for other work on either side`, async () => {
      const { response, events } = await exchange(request, offered, encodeReply(LeaderAndIsr, answer, apiVersion, 0));
      assert.ok(events.find(Buffer.isBuffer).equals(writtenAtOnce(request, apiVersion)));
      assert.deepEqual([events[0], events.at(-1), response], ["turn", "turn", answer]);
    });
  }

  it("is a failed call if the broker is too old, or its reply is cut short", async () => {
    await assert.rejects(exchange(request, 4), { name: "NetworkError", message: /does not serve LeaderAndIsr/ });
    const cut = encodeReply(LeaderAndIsr, answer, 6, 0).subarray(0, -100);
    await assert.rejects(exchange(request, 6, cut), {
      name: "NetworkError",
      message: /LeaderAndIsr reply is malformed/,
    });
  });
});

describe("an UpdateMetadata that is sent in slices", () => {
  const liveBrokers = [{ id: 1, rack: "r", endpoints: [{ host: "b1", port: 9092, listener: "PLAINTEXT" }] }];
  const request = { api: UpdateMetadata, send: sendUpdateMetadata, body: { ...header, topicStates, liveBrokers } };
  const reply = encodeReply(UpdateMetadata, { errorCode: 11 }, 7, 0);

  it("has the bytes that are written at once, with turns for other work between", async () => {
    const { response, events } = await exchange(request, 8, reply);
    assert.ok(events.at(-1).equals(writtenAtOnce(request, 7)));
    assert.deepEqual([events[0], response], ["turn", { errorCode: 11 }]);
  });

  it("is a failed call if its reply is cut short", async () => {
    const failure = { name: "NetworkError", message: /UpdateMetadata reply is malformed/ };
    await assert.rejects(exchange(request, 7, reply.subarray(0, -2)), failure);
  });
});
