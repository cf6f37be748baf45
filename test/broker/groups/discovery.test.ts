import assert from "node:assert/strict";
import type { Broker } from "../../../src/metadata/image.ts";
import { OFFSETS_TOPIC } from "../../../src/metadata/topic-names.ts";
import { CoordinatorType, FindCoordinator } from "../../../src/protocol/messages/find-coordinator.ts";
import { ListGroups } from "../../../src/protocol/messages/list-groups.ts";
import { stableGroup } from "./scripted-member.ts";
import { codeOf, GROUP, SimulatedCoordinator } from "./simulated-coordinator.ts";

describe("finding a coordinator", () => {
  let coordinator: SimulatedCoordinator;
  beforeEach(() => {
    coordinator = new SimulatedCoordinator();
    const broker = (id: number, names: string[], fenced = false) => {
      const endpoints = names.map((name) => ({ name, host: `${name}-${id}`, port: 9092 }));
      return [id, { id, fenced, endpoints } as unknown as Broker] as const;
    };
    coordinator.change({
      brokers: new Map([broker(1, ["INSIDE", "PLAINTEXT"]), broker(2, ["PLAINTEXT"], true), broker(3, ["INSIDE"])]),
    });
  });

  it("has the offsets topic created, and asks the client to try again", async () => {
    assert.equal(codeOf(await coordinator.call(FindCoordinator, { key: GROUP }, 0)), "COORDINATOR_NOT_AVAILABLE");
    assert.deepEqual(coordinator.autoCreated, [OFFSETS_TOPIC]);
  });

  it("names only a live leader, at the caller's listener", async () => {
    coordinator.createTopic(OFFSETS_TOPIC, 4);
    const { coordinators } = await coordinator.call(FindCoordinator, { coordinatorKeys: ["a", "b", "c", "d"] });
    assert.deepEqual(
      coordinators.map((each) => each.host || codeOf(each)),
      ["PLAINTEXT-1", ...Array(3).fill("COORDINATOR_NOT_AVAILABLE")],
    );
  });

  it("has the topic of transactions created, and then names a transaction's coordinator", async () => {
    const find = () => coordinator.call(FindCoordinator, { key: "a", keyType: CoordinatorType.TRANSACTION }, 3);
    assert.match((await find()).errorMessage, /needs transaction.state.log.replication.factor live brokers/);
    coordinator.createTopic("__transaction_state", 4);
    assert.equal((await find()).nodeId, 1);
    assert.deepEqual(coordinator.autoCreated, ["__transaction_state"]);
  });

  it("refuses an unknown kind of key", async () => {
    assert.equal(codeOf(await coordinator.call(FindCoordinator, { key: "a", keyType: 2 }, 3)), "INVALID_REQUEST");
  });
});

describe("listing groups", () => {
  it("filters by state and type, and gives no partial list during a load", async () => {
    const coordinator = await SimulatedCoordinator.start();
    await stableGroup(coordinator, {});
    await coordinator.commit({ "orders-0": 1 }, { groupId: "manual" });
    const list = async (filters = {}) =>
      (await coordinator.call(ListGroups, filters)).groups.map(({ groupId }) => groupId);
    assert.deepEqual(await list({ typesFilter: ["Classic"] }), [GROUP, "manual"]);
    assert.deepEqual(await list({ statesFilter: ["EMPTY"] }), ["manual"]);
    assert.deepEqual(await list({ typesFilter: ["consumer"] }), []);
    coordinator.stall();
    await coordinator.lead();
    assert.equal(codeOf(await coordinator.call(ListGroups, {})), "COORDINATOR_LOAD_IN_PROGRESS");
  });
});
