import assert from "node:assert/strict";
import { seededRandom } from "../../../src/base/random.ts";
import { InSyncReplicas, type IsrProposal } from "../../../src/broker/replicas/in-sync.ts";

const MAX_LAG_MS = 1_000;

/** Broker 1 leads replicas 1, 2 and 3. It plays the shell's part: each event ends in a review. */
class Lead {
  readonly rules: InSyncReplicas;
  readonly ineligible = new Set<number>();
  nowMs = 0;
  endOffset: bigint;
  highWatermark: bigint;
  minInSync: number;

  constructor({ isr = [1, 2, 3], endOffset = 10n, highWatermark = 10n, minInSync = 1 } = {}) {
    const partition = { replicas: [1, 2, 3], directories: [], isr, leader: 1, leaderEpoch: 5, recovering: false };
    this.rules = new InSyncReplicas({ ...partition, partitionEpoch: 0 }, endOffset, 0);
    this.endOffset = endOffset;
    this.highWatermark = highWatermark;
    this.minInSync = minInSync;
  }

  get situation() {
    const { nowMs, endOffset, highWatermark, minInSync } = this;
    const isEligible = (id: number) => !this.ineligible.has(id);
    return { nowMs, endOffset, highWatermark, minInSync, maxLagMs: MAX_LAG_MS, isEligible };
  }

  get proposed() {
    return this.rules.proposal?.isr;
  }

  wait(ms = 0) {
    this.nowMs += ms;
    this.highWatermark = this.rules.highWatermark(this.situation);
    this.rules.propose(this.situation);
    return this;
  }

  append(count: bigint) {
    this.rules.onAppend(this.endOffset, this.nowMs);
    this.endOffset += count;
    return this.wait();
  }

  fetch(id: number, fetchOffset: bigint, logStartOffset = 0n) {
    this.rules.onFetch(id, { fetchOffset, logStartOffset, brokerEpoch: BigInt(id * 100) }, this.endOffset, this.nowMs);
    return this.wait();
  }

  commit(isr = this.proposed) {
    this.rules.onCommitted({ isr, partitionEpoch: this.rules.committed.partitionEpoch + 1 });
    return this.wait();
  }
}

describe("a leader's ISR and high watermark", () => {
  it("raises the high watermark to the slowest member, and not before it has heard from all", () => {
    const lead = new Lead({ highWatermark: 4n });
    assert.equal(lead.fetch(2, 10n).highWatermark, 4n);
    assert.equal(lead.fetch(3, 7n).highWatermark, 7n);
    assert.equal(lead.fetch(3, 5n).highWatermark, 7n);
  });

  it("needs no fetch to know that the followers hold an empty log", () => {
    const lead = new Lead({ endOffset: 0n, highWatermark: 0n }).wait(10 * MAX_LAG_MS);
    assert.deepEqual([lead.proposed, lead.rules.isSettled(lead.situation)], [undefined, true]);
  });

  it("counts the lag of an idle partition's follower from the next write", () => {
    const lead = new Lead()
      .fetch(2, 10n)
      .fetch(3, 10n)
      .wait(10 * MAX_LAG_MS);
    assert.ok(lead.rules.isSettled(lead.situation));
    assert.equal(lead.append(1n).fetch(2, 11n).wait(MAX_LAG_MS).proposed, undefined);
    assert.deepEqual(lead.wait(1).proposed, [1, 2]);
  });

  it("keeps a follower that is always one fetch behind steady writes, and drops one that falls further", () => {
    const lead = new Lead();
    for (let round = 0n; round < 20n; round++)
      lead
        .append(5n)
        .fetch(2, lead.endOffset - 5n)
        .fetch(3, round)
        .wait(100);
    assert.deepEqual(lead.proposed, [1, 2]);
  });

  it("waits for a follower that it has proposed to drop, until the controller agrees", () => {
    const lead = new Lead()
      .fetch(3, 10n)
      .append(5n)
      .fetch(2, 15n)
      .wait(MAX_LAG_MS + 1);
    assert.deepEqual([lead.proposed, lead.highWatermark], [[1, 2], 10n]);
    assert.equal(lead.commit().highWatermark, 15n);
  });

  it("waits for a follower from the moment that it proposes to add it, and names its broker epoch", () => {
    const lead = new Lead({ isr: [1] }).fetch(2, 10n);
    assert.deepEqual(lead.rules.proposal, { isr: [1, 2], partitionEpoch: 0, joining: new Map([[2, 200n]]) });
    lead.ineligible.add(2);
    assert.equal(lead.append(5n).wait(10 * MAX_LAG_MS).highWatermark, 10n);
  });

  it("waits for a refused newcomer until the partition epoch is over, as a copy of the request may yet succeed", () => {
    const lead = new Lead({ isr: [1] }).fetch(2, 10n);
    lead.ineligible.add(2);
    lead.rules.onRefused();
    assert.deepEqual([lead.append(5n).highWatermark, lead.proposed], [10n, [1]]);
    assert.equal(lead.commit().highWatermark, 15n);
  });

  it("ends the partition epoch by reordering an ISR that the controller, as Apache's does, takes for no change", () => {
    const lead = new Lead({ isr: [1, 3] }).fetch(2, 10n);
    lead.ineligible.add(2);
    lead.rules.onRefused();
    lead.rules.onUnchanged();
    assert.deepEqual([lead.append(5n).fetch(3, 15n).highWatermark, lead.proposed], [10n, [3, 1]]);
    assert.equal(lead.commit().highWatermark, 15n);
  });

  it("goes on in the same partition epoch if it is alone in such an ISR", () => {
    const lead = new Lead({ isr: [1] }).fetch(2, 10n);
    lead.ineligible.add(2);
    lead.rules.onRefused();
    lead.rules.onUnchanged();
    assert.deepEqual([lead.append(5n).highWatermark, lead.proposed], [15n, undefined]);
    assert.deepEqual(lead.fetch(3, 15n).proposed, [1, 3]);
  });

  it("admits nobody who lacks what an earlier leader may have acknowledged", () => {
    const lead = new Lead({ isr: [1, 2], highWatermark: 4n });
    assert.equal(lead.fetch(3, 9n).proposed, undefined);
    assert.deepEqual(lead.fetch(3, 10n).proposed, [1, 2, 3]);
  });

  it("neither admits nor waits for a broker that is not eligible", () => {
    const lead = new Lead({ isr: [1] });
    lead.ineligible.add(2);
    assert.deepEqual([lead.fetch(2, 10n).proposed, lead.append(5n).highWatermark], [undefined, 15n]);
  });

  it("lets a follower catch up with the high watermark under steady writes", () => {
    const lead = new Lead({ isr: [1] }).fetch(2, 0n).append(5n).fetch(2, 10n).append(5n);
    assert.deepEqual([lead.proposed, lead.highWatermark], [undefined, 15n]);
    assert.deepEqual(lead.fetch(2, 15n).proposed, [1, 2]);
  });

  it("holds the high watermark while the ISR is below min.insync.replicas, which is capped at the replica count", () => {
    const lead = new Lead({ isr: [1], minInSync: 2 }).append(5n).fetch(2, 15n);
    assert.equal(lead.highWatermark, 10n);
    assert.equal(lead.commit().highWatermark, 15n);
    assert.deepEqual([lead.rules.hasEnough(9), lead.commit([1, 2, 3]).rules.hasEnough(9)], [false, true]);
  });

  it("does not readmit a stopped follower because the high watermark stands still", () => {
    const lead = new Lead({ isr: [1, 2], minInSync: 2 })
      .fetch(2, 10n)
      .append(5n)
      .wait(MAX_LAG_MS + 1);
    assert.deepEqual([lead.commit().rules.committed.isr, lead.proposed], [[1], undefined]);
  });

  it("ignores an image that is older than the controller's reply", () => {
    const lead = new Lead({ isr: [1] }).fetch(2, 10n).commit();
    lead.rules.onCommitted({ isr: [1], partitionEpoch: 0 });
    assert.deepEqual(lead.rules.committed.isr, [1, 2]);
  });

  it("takes the low watermark from the replicas that run", () => {
    const { rules } = new Lead().fetch(2, 10n, 6n).fetch(3, 10n, 2n);
    assert.deepEqual([rules.lowWatermark(8n, () => true), rules.lowWatermark(8n, (id) => id !== 3)], [2n, 6n]);
  });

  it("keeps all below the high watermark on every member, however requests are lost, repeated and delayed", () => {
    let changes = 0;
    for (let seed = 0; seed < 200; seed++) {
      const random = seededRandom(seed);
      const lead = new Lead({ endOffset: 0n, highWatermark: 0n, minInSync: 1 + random.below(2) });
      // Under Apache's controllers a lone leader is safe only while its high watermark stands still.
      const isApache = lead.minInSync === 2 && random.below(2) === 0;
      const ends = new Map([2, 3].map((id) => [id, 0n]));
      const requests: IsrProposal[] = [];
      const history = [lead.rules.committed];
      const follower = () => 2 + random.below(2);
      const events = [
        () => lead.append(1n),
        () => lead.wait(random.below(MAX_LAG_MS)),
        (id = follower()) => ends.set(id, lead.endOffset),
        (id = follower()) => lead.fetch(id, ends.get(id)),
        () => lead.rules.proposal && requests.push(lead.rules.proposal),
        () => lead.rules.onCommitted(history[random.below(history.length)]),
        () => lead.rules.onCommitted(history.at(-1)),
        () => {
          const [request] = requests.splice(random.below(requests.length), 1);
          if (request?.partitionEpoch !== history.at(-1).partitionEpoch) return;
          const isRefused = request.joining.size > 0 && random.below(2) === 0;
          if (isApache && request.isr.join() === history.at(-1).isr.join()) {
            if (lead.rules.proposal === request) lead.rules.onUnchanged();
          } else if (!isRefused) history.push({ isr: request.isr, partitionEpoch: request.partitionEpoch + 1 });
          else if (lead.rules.proposal === request) lead.rules.onRefused();
        },
      ];
      for (let step = 0; step < 500; step++) {
        events[random.below(events.length)]();
        const lacking = history.at(-1).isr.filter((id) => ends.get(id) < lead.wait().highWatermark);
        assert.deepEqual(lacking, [], `seed ${seed}, step ${step}`);
      }
      changes += history.length - 1;
    }
    assert.ok(changes > 500, `only ${changes} changes were tried`);
  });
});
