import assert from "node:assert/strict";
import type { CommittedBatch, ObserverAccess, Quorum, StateMachine } from "../../src/raft/quorum.ts";
import type { Values } from "../../src/raft/values.ts";

/** A state machine whose state is the list of committed values. It asserts the order of the calls that it gets. */
export class ListMachine implements StateMachine {
  quorum!: Quorum;
  values: Buffer[] = [];
  endOffset = 0n;
  releasedOffset = 0n;
  leadingEpoch: number | undefined;
  snapshotsLoaded = 0;
  leastBytes = 0;
  /** While gated, a leader releases only when told to, and a follower only what its leader has. */
  gated = false;
  access: (replicaId: number) => ObserverAccess = () => ({ admitted: true, floorOffset: 0n });
  /** How many values there were at each batch's end, from the released offset on. */
  readonly boundaries = new Map([[0n, 0]]);

  get texts() {
    return this.values.map(String);
  }

  loadSnapshot() {
    const loaded: Buffer[] = [];
    return {
      add: (values: Values) => void loaded.push(...values),
      finish: (endOffset: bigint) => {
        assert.ok(endOffset > this.endOffset, "a snapshot moves the state forward");
        assert.equal(this.leadingEpoch, undefined, "a leader loads no snapshot");
        this.values = loaded;
        this.endOffset = endOffset;
        this.snapshotsLoaded++;
        this.boundaries.set(endOffset, loaded.length);
        this.release(endOffset);
      },
    };
  }

  commit({ endOffset, values }: CommittedBatch) {
    assert.equal(endOffset, this.endOffset + BigInt(values.length || 1), "batches come once, in order");
    this.values.push(...values);
    this.endOffset = endOffset;
    this.boundaries.set(endOffset, this.values.length);
    if (!this.gated) this.release(endOffset);
  }

  captureSnapshot() {
    const values = this.values.slice(0, this.boundaries.get(this.releasedOffset));
    return { endOffset: this.releasedOffset, values, leastBytes: this.leastBytes };
  }

  startLeading(epoch: number) {
    assert.equal(this.leadingEpoch, undefined, "leadership ends before it starts again");
    assert.ok(this.quorum.status().logIdentity, "a leader knows the log's identity");
    this.leadingEpoch = epoch;
  }

  stopLeading() {
    assert.notEqual(this.leadingEpoch, undefined, "only a leader stops leading");
    this.leadingEpoch = undefined;
  }

  leaderReleased(endOffset: bigint) {
    assert.ok(endOffset <= this.endOffset, "the leader's released offset is never above what was committed here");
    this.release(endOffset);
  }

  observerAccess(replicaId: number) {
    assert.notEqual(this.leadingEpoch, undefined, "only a leader is asked about observers");
    return this.access(replicaId);
  }

  release(endOffset: bigint) {
    if (endOffset <= this.releasedOffset) return;
    assert.ok(this.boundaries.has(endOffset), `${endOffset} is the end of a batch`);
    for (const offset of this.boundaries.keys()) {
      if (offset >= endOffset) break;
      this.boundaries.delete(offset);
    }
    this.releasedOffset = endOffset;
    this.quorum.release(endOffset);
  }
}
