// What may happen while a look-up by time waits for a worker. A cluster cannot be made to hit those moments.
import assert from "node:assert/strict";
import { systemClock } from "../../../src/base/clock.ts";
import { listOffsetsRoute } from "../../../src/broker/replicas/apis/list-offsets.ts";
import { Leader } from "../../../src/broker/replicas/leader.ts";
import { HANDLERS } from "../../../src/network/dispatch.ts";
import { ErrorCode } from "../../../src/protocol/error-codes.ts";
import { ORDERS, useStores } from "../../storage/test-store.ts";
import { batchOf } from "../../support/batches.ts";

describe("a look-up by time in a compressed batch", () => {
  const stores = useStores();

  /** A new leader, whose high watermark is yet to pass the one record. */
  function setUp(whileOnWorker) {
    const log = stores.open(stores.newPath()).log(ORDERS);
    log.appendAsLeader(batchOf([{ value: "v", timestampMs: 500 }], { codec: "gzip" }), 0);
    const own = { log, replicas: { epochStartOffset: 1n }, checkLeading() {} };
    const leader = Object.create(Leader.prototype, Object.getOwnPropertyDescriptors(own));
    const workers = {
      async run(job, input) {
        await whileOnWorker(log);
        return job.run(input);
      },
    };
    const holdings = { context: { clock: systemClock, workers }, image: { topics: new Map() } };
    const handle = HANDLERS.get(listOffsetsRoute({ holdings, find: () => leader }).serve);
    return async (gone = new AbortController().signal) => {
      const request = { replicaId: -1, topics: [{ partitions: [{ timestamp: 400n }] }] };
      const { topics } = await handle(request, { header: { apiVersion: 7 }, peer: { gone } });
      return topics[0].partitions[0];
    };
  }

  it("never says that there is no record, whether or not the high watermark catches up meanwhile", async () => {
    assert.equal((await setUp(() => {})()).errorCode, ErrorCode.OFFSET_NOT_AVAILABLE);
    assert.equal((await setUp((log) => log.setHighWatermark(1n))()).offset, 0n);
  });

  it("holds one batch at a time however many ask, and none for a client that has gone", async () => {
    const looks = { made: 0, inHand: 0, mostInHand: 0 };
    const ask = setUp(async (log) => {
      looks.made++;
      looks.mostInHand = Math.max(looks.mostInHand, ++looks.inHand);
      await new Promise(setImmediate);
      looks.inHand--;
      log.setHighWatermark(1n);
    });
    const answers = await Promise.all([ask(), ask(AbortSignal.abort()), ask(), ask()]);
    assert.deepEqual(
      answers.map(({ offset }) => offset),
      [0n, undefined, 0n, 0n],
    );
    assert.deepEqual(looks, { made: 3, inHand: 0, mostInHand: 1 });
  });
});
