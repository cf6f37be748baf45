import assert from "node:assert/strict";
import { silentLogger } from "../../src/base/logger.ts";
import { seededRandom } from "../../src/base/random.ts";
import { Replica } from "../../src/raft/core/replica.ts";
import { MetadataLog } from "../../src/raft/metadata-log.ts";
import { VoterFiles } from "../../src/raft/voter-files.ts";
import { batchOf } from "../storage/batches.ts";
import { MemoryDisk } from "../support/memory-disk.ts";

const ELECTION_TIMEOUT_MS = 1000;

/** Asks voter 3002, whose log has one record of epoch 2, for its vote in epoch 3. */
function voter() {
  const disk = new MemoryDisk((action) => action());
  const common = { disk, directory: "/log", nodeId: 3002, voterIds: [3000, 3001, 3002] };
  const log = new MetadataLog({ ...common, segmentBytes: 1, logger: silentLogger });
  log.appendAsLeader(batchOf("a"), 2);
  const store = new VoterFiles({ ...common, logEnd: log.end });
  store.saveElection({ epoch: 2 });
  const host = {
    card: () => ({ controlAddress: "voter", fitToLead: true }),
    observerAccess: () => ({ admitted: true, floorOffset: 0n }) as const,
  };
  const timeouts = { fetchTimeoutMs: 20_000, electionTimeoutMs: ELECTION_TIMEOUT_MS };
  const options = { ...common, ...timeouts, log, store, host, random: seededRandom(1) };
  const replica = new Replica(options, { nowMs: 0, wallMs: 0 });
  return (from: number, { preVote, nowMs }: { preVote: boolean; nowMs: number }) => {
    const request = { kind: "vote", from, epoch: 3, preVote, logEnd: log.end } as const;
    const { effects } = replica.step({ kind: "request", ticket: 1, request }, { nowMs, wallMs: 0 });
    return effects.flatMap((effect) => (effect.kind === "reply" ? [effect.reply.voteGranted] : []))[0];
  };
}

describe("a voter that has just voted", () => {
  it("gives its candidate one round to announce a win, before it backs a rival", () => {
    const grants = voter();
    assert.equal(grants(3001, { preVote: false, nowMs: 0 }), true);
    assert.equal(grants(3000, { preVote: true, nowMs: 50 }), false);
    assert.equal(grants(3001, { preVote: true, nowMs: 50 }), true);
    assert.equal(grants(3000, { preVote: true, nowMs: ELECTION_TIMEOUT_MS }), true);
  });
});
