// Cases that are too narrow for the simulation to reach reliably, scripted against the core.
import assert from "node:assert/strict";
import { silentLogger } from "../../src/base/logger.ts";
import { seededRandom } from "../../src/base/random.ts";
import type { Input } from "../../src/raft/core/messages.ts";
import { MAX_OBSERVERS } from "../../src/raft/core/observers.ts";
import { Replica } from "../../src/raft/core/replica.ts";
import { MetadataLog } from "../../src/raft/metadata-log.ts";
import { VoterFiles } from "../../src/raft/voter-files.ts";
import { batchOf } from "../storage/batches.ts";
import { MemoryDisk } from "../support/memory-disk.ts";

const VOTER_ID = 3001;

/** The leader of epoch 4 among three voters, with offsets 0 to 2 from epoch 2 and its own first batch at 3. */
function electLeader() {
  const disk = new MemoryDisk((action) => action());
  const common = { disk, directory: "/log", nodeId: 3000, voterIds: [3000, 3001, 3002] };
  const log = new MetadataLog({ ...common, segmentBytes: 1, logger: silentLogger });
  for (const value of "abc") log.appendAsLeader(batchOf(value), 2);
  const store = new VoterFiles({ ...common, logEnd: log.end });
  store.saveElection({ epoch: 3 });
  const host = {
    card: () => ({ controlAddress: "leader", fitToLead: true }),
    observerAccess: () => ({ admitted: true, floorOffset: 0n }) as const,
  };
  let now = { nowMs: 0, wallMs: 0 };
  const timeouts = { fetchTimeoutMs: 2000, electionTimeoutMs: 1000 };
  const replica = new Replica({ ...common, ...timeouts, log, store, host, random: seededRandom(1) }, now);

  const inputs: Input[] = [];
  while (!replica.leader) {
    const { effects, wakeAtMs } = replica.step(inputs.shift() ?? { kind: "wake" }, now);
    for (const effect of effects) {
      if (effect.kind !== "call" || effect.call.request.kind !== "vote") continue;
      const outcome = { errorCode: 0, epoch: effect.call.request.epoch, leaderId: undefined, voteGranted: true };
      inputs.push({ kind: "outcome", call: effect.call, outcome });
    }
    if (inputs.length === 0) now = { nowMs: wakeAtMs, wallMs: 0 };
  }
  log.partition.syncInBackground(assert.ifError);

  let ticket = 0;
  const fetch = (from: number, logEnd: { epoch: number; endOffset: bigint }, maxWaitMs = 0) => {
    const request = { kind: "fetch", from, epoch: 4, logEnd, maxWaitMs, maxBytes: 1000 } as const;
    const { effects } = replica.step({ kind: "request", ticket: ++ticket, request }, now);
    return effects.flatMap((effect) => (effect.kind === "reply" ? [effect.reply] : []))[0];
  };
  return { replica, log, fetch };
}

describe("a leader", () => {
  it("commits an earlier epoch's records only with one of its own", () => {
    const { replica, fetch } = electLeader();
    assert.equal(fetch(VOTER_ID, { epoch: 2, endOffset: 3n })?.highWatermark, undefined);
    assert.equal(replica.context.highWatermark, -1n);
    assert.equal(fetch(VOTER_ID, { epoch: 4, endOffset: 4n })?.highWatermark, 4n);
  });

  it("has a tail from a later epoch cut before it offers a snapshot, which must be ahead of the fetcher's log", () => {
    const { log, fetch } = electLeader();
    for (const endOffset of [2n, 3n]) log.addSnapshot(log.beginSnapshot({ epoch: 2, endOffset }));
    const latest = { epoch: 2, endOffset: 3n };
    const first = fetch(VOTER_ID, { epoch: 3, endOffset: 1n });
    assert.deepEqual([first?.diverging, first?.snapshotId], [latest, undefined]);
    assert.deepEqual(fetch(VOTER_ID, { epoch: 2, endOffset: 1n })?.snapshotId, latest);
  });

  it("lists and holds only so many observers, and answers the rest at once", () => {
    const { replica, fetch } = electLeader();
    const logEnd = { epoch: 0, endOffset: 0n };
    for (let index = 0; index < MAX_OBSERVERS; index++) assert.equal(fetch(10_000 + index, logEnd, 500), undefined);
    assert.equal(fetch(1, logEnd, 500)?.errorCode, 0);
    const listed = replica.status().observers.map(({ id }) => id);
    assert.deepEqual([listed.length, listed[0], listed[1]], [MAX_OBSERVERS, 1, 10_001]);
  });
});
