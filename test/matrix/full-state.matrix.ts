// The limits on what coordinators and controllers hold, each reached at its real size.
import assert from "node:assert/strict";
import { silentLogger } from "../../src/base/logger.ts";
import { MAX_GROUPS } from "../../src/broker/groups/shard.ts";
import { NO_PARTITIONS, type Transaction } from "../../src/broker/transactions/core/transaction.ts";
import { encodeTransaction } from "../../src/broker/transactions/records.ts";
import { MAX_IDS, Shard } from "../../src/broker/transactions/shard.ts";
import { MAX_TOKENS } from "../../src/controller/apis/delegation-tokens.ts";
import { tokenRecord } from "../../src/metadata/access-records.ts";
import { ErrorCode } from "../../src/protocol/error-codes.ts";
import { CreateDelegationToken, ExpireDelegationToken } from "../../src/protocol/messages/delegation-tokens.ts";
import { DeleteGroups } from "../../src/protocol/messages/delete-groups.ts";
import { encodeBatch } from "../../src/protocol/record-batch.ts";
import { ScriptedMember } from "../broker/groups/scripted-member.ts";
import { codeOf, GROUP, SimulatedCoordinator } from "../broker/groups/simulated-coordinator.ts";
import { startGuarded } from "../security/guarded-cluster.ts";
import { waitFor } from "../support/wait.ts";

const BATCH_SIZE = 1_000;

function* inBatches<T>(count: number, make: (index: number) => T) {
  for (let from = 0; from < count; from += BATCH_SIZE) {
    yield Array.from({ length: Math.min(BATCH_SIZE, count - from) }, (_, at) => make(from + at));
  }
}

describe("state that has reached its limit", function () {
  this.timeout(120_000);

  it("takes no new group, serves those it has, and has room again when one is deleted", async () => {
    const coordinator = await SimulatedCoordinator.start();
    const commit = (groupId: string) => coordinator.commit({ "orders-0": 1 }, { groupId });
    for (const ids of inBatches(MAX_GROUPS, (index) => `group-${index}`)) {
      assert.deepEqual([...new Set(await Promise.all(ids.map(commit)))], ["NONE"]);
    }
    assert.equal(await commit(GROUP), "POLICY_VIOLATION");
    assert.equal(codeOf(await new ScriptedMember(coordinator).join()), "POLICY_VIOLATION");
    assert.deepEqual(await coordinator.offsets(GROUP), {});
    assert.equal(await commit("group-0"), "NONE");

    await coordinator.call(DeleteGroups, { groupsNames: ["group-0"] });
    assert.equal(await commit(GROUP), "NONE");
    await coordinator.close();
  });

  it("takes no new transactional id, serves those it has, and has room again when one expires", async () => {
    const idle: Transaction = {
      producerId: 7n,
      producerEpoch: 0,
      status: "Empty",
      timeoutMs: 60_000,
      partitions: NO_PARTITIONS,
      startWallMs: -1,
      updateWallMs: 100,
      previous: undefined,
    };
    const batches = inBatches(MAX_IDS - 1, (index) => encodeTransaction(`id-${index}`, idle));
    const log = [...batches].map((records) => encodeBatch(records, 0n));
    const partition = {
      leaderEpoch: 0,
      async *readAll() {
        yield* log;
      },
      untilReplicated: async () => {},
      append: async (batch: Buffer) => log.push(batch),
    };
    const context = { clock: { wallMs: () => 100 }, logger: silentLogger, onFatal: assert.ifError };
    const shard = new Shard(context, partition, { deliver: assert.fail });
    await waitFor("the load", () => shard.refusal === undefined, 60_000);
    const store = (id: string, state = idle) => shard.change(id, () => state);

    assert.equal(await store("last"), idle);
    const batchCount = log.length;
    assert.deepEqual([await store("one more"), log.length], [ErrorCode.POLICY_VIOLATION, batchCount]);
    const unused = { ...idle, updateWallMs: 1 };
    assert.equal(await store("last", unused), unused);

    await shard.expireUnusedSince(10);
    await waitFor("room for an id", async () => (await store("one more")) === idle);
    await shard.close();
  });

  it("takes no new delegation token, and has room again when one is expired", async () => {
    const { cluster, as, close } = await startGuarded(["alice"]);
    try {
      const [issueTimestamp, maxTimestamp] = [BigInt(Date.now()), BigInt(Date.now() + 86_400_000)];
      const times = { issueTimestamp, maxTimestamp, expirationTimestamp: maxTimestamp };
      const token = { owner: "User:bob", requester: "User:bob", renewers: [], ...times };
      const leadership = cluster.activeController().controllerNode.controller.active();
      await leadership.decide(function* () {
        yield* inBatches(MAX_TOKENS - 1, (index) => tokenRecord({ ...token, tokenId: `token-${index}` }));
      });
      const alice = await as("alice");
      const create = () => alice.call(CreateDelegationToken, {});

      const last = await create();
      assert.deepEqual([codeOf(last), codeOf(await create())], ["NONE", "POLICY_VIOLATION"]);
      assert.equal(cluster.image().access.tokens.size, MAX_TOKENS);

      await alice.call(ExpireDelegationToken, { hmac: last.hmac, expiryTimePeriodMs: -1n });
      assert.equal(codeOf(await create()), "NONE");
    } finally {
      await close();
    }
  });
});
