import assert from "node:assert/strict";
import { describeTopicPartitions } from "../../src/admin/describe-topic-partitions.ts";
import { route } from "../../src/network/dispatch.ts";
import { wholeFrame } from "../../src/network/reply.ts";
import { readResponseHeader } from "../../src/protocol/headers.ts";
import { AclOperation } from "../../src/protocol/messages/acls.ts";
import { DescribeTopicPartitions } from "../../src/protocol/messages/describe-topic-partitions.ts";
import { Reader } from "../../src/protocol/reader.ts";
import { BROKER_GUARDS } from "../../src/security/guards/guarded.ts";
import { controllerPerTest, errorOf } from "../support/controller.ts";
import { testPeer } from "../support/peer.ts";

describe("DescribeTopicPartitions behind its guard", () => {
  const start = controllerPerTest();

  it("names no topic that the caller may not describe, not even in a cursor", async () => {
    const controller = await start();
    await controller.addBrokers(1);
    for (const name of ["a", "hidden", "z"]) await controller.create(name, [[1]]);
    const view = { clusterId: "", nodeId: 1, listenerName: "PLAINTEXT", image: controller.image() };
    const has = (operation, _type, name) => operation === AclOperation.DESCRIBE && name !== "hidden";
    const api = DescribeTopicPartitions;
    const served = BROKER_GUARDS.get(api.key).protect(
      route(api, (request, { mayRead }) => describeTopicPartitions(request, view, mayRead)),
      { callerOf: () => ({ has, may: has }) },
    );
    const ask = async (request) => {
      const body = new Reader(Buffer.concat([Buffer.alloc(1), api.request.encode(request, 0)]));
      const header = { apiKey: api.key, apiVersion: 0, correlationId: 1 };
      const reply = new Reader(await wholeFrame(await served.serve(body, { header, peer: testPeer() })));
      readResponseHeader(reply, api, 0);
      return api.response.read(reply, 0);
    };

    const { topics, nextCursor } = await ask({ responsePartitionLimit: 1 });
    assert.deepEqual([topics.length, topics[0].topicAuthorizedOperations], [1, 1 << AclOperation.DESCRIBE]);
    assert.deepEqual(nextCursor, { topicName: "z", partitionIndex: 0 });
    const named = await ask({ topics: [{ name: "hidden" }, { name: "z" }] });
    assert.deepEqual(named.topics.map(errorOf), ["TOPIC_AUTHORIZATION_FAILED", "NONE"]);
  });
});
