import assert from "node:assert/strict";
import { parseAddress } from "../../../src/base/address.ts";
import { OFFSETS_TOPIC } from "../../../src/metadata/topic-names.ts";
import { tcpDial } from "../../../src/network/client.ts";
import { DescribeGroups } from "../../../src/protocol/messages/describe-groups.ts";
import { ElectLeaders } from "../../../src/protocol/messages/elect-leaders.ts";
import { OffsetFetch } from "../../../src/protocol/messages/offset-fetch.ts";
import { waitFor } from "../../support/wait.ts";
import type { JavaConsumers } from "./java-consumers.ts";

const GROUP = "movers";
const WAIT_MS = 60_000;

interface Pair {
  readonly java: JavaConsumers;
  /** The preferred leader of the one partition of __consumer_offsets. */
  readonly pontoon: { address: string; stop(): Promise<unknown>; start(): Promise<unknown> };
  /** Its other replica, and the home of the two partitions of `orders`. */
  readonly apache: { address: string };
}

/** Moves a busy group from Pontoon to Apache and back. Each side loads a generation and offsets that the other wrote. */
export async function assertGroupSurvivesMoves({ java, pontoon, apache }: Pair) {
  const [atPontoon, atApache] = [pontoon, apache].map(({ address }) => tcpDial("test")(parseAddress(address)));
  const viewFrom = (client: typeof atPontoon) =>
    waitFor(
      "a broker to serve the group",
      async () => {
        const [group] = (await client.call(DescribeGroups, { groups: [GROUP] })).groups;
        const { errorCode, topics } = await client.call(OffsetFetch, { groupId: GROUP, topics: null }, { version: 7 });
        const offsets = topics
          .flatMap(({ partitions }) => partitions)
          .sort((a, b) => a.partitionIndex - b.partitionIndex);
        const members = [...group.members].sort((a, b) => a.memberId.localeCompare(b.memberId));
        return group.errorCode === 0 && errorCode === 0 ? { ...group, members, offsets } : undefined;
      },
      WAIT_MS,
    );
  const moveToPontoon = () =>
    waitFor(
      "Pontoon to lead",
      async () => {
        await atPontoon.call(ElectLeaders, {
          topicPartitions: [{ topic: OFFSETS_TOPIC, partitions: [0] }],
          timeoutMs: 5000,
        });
        return (await atPontoon.call(DescribeGroups, { groups: [GROUP] }, { version: 5 })).groups[0].errorCode === 0;
      },
      WAIT_MS,
    );

  try {
    await moveToPontoon();
    const first = await java.consume(GROUP, "orders", { "group.instance.id": "first" });
    await java.produce("orders", ["a", "b"]);
    const { generation } = await first.hasRead(2);
    const written = await viewFrom(atPontoon);
    assert.deepEqual(
      written.offsets.map(({ committedOffset }) => committedOffset),
      [1n, 1n],
    );

    await pontoon.stop();
    assert.deepEqual(await viewFrom(atApache), written);
    await java.produce("orders", ["c", "d"]);
    const atFirstMove = await first.hasRead(4);
    assert.deepEqual([atFirstMove.generation, atFirstMove.revoked], [generation, []]);

    const members = [first, await java.consume(GROUP, "orders")];
    for (const member of members.toReversed()) await member.holds(1);
    await java.produce("orders", ["e", "f"]);
    const before = [await first.hasRead(5), await members[1].hasRead(1)];
    const rewritten = await viewFrom(atApache);
    assert.deepEqual(
      rewritten.offsets.map(({ committedOffset }) => committedOffset),
      [3n, 3n],
    );

    await pontoon.start();
    await moveToPontoon();
    assert.deepEqual(await viewFrom(atPontoon), rewritten);
    await java.produce("orders", ["g", "h"]);
    const after = [await first.hasRead(6), await members[1].hasRead(2)];
    const rebalancesOf = (states: typeof after) => states.map((state) => [state.generation, state.revoked]);
    assert.deepEqual(rebalancesOf(after), rebalancesOf(before));
    assert.equal(
      after
        .flatMap(({ values }) => values)
        .sort()
        .join(""),
      "abcdefgh",
    );
    await Promise.all(members.map((member) => member.stop()));
  } finally {
    atPontoon.close();
    atApache.close();
  }
}
