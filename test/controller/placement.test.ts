import assert from "node:assert/strict";
import fc from "fast-check";
import { seededRandom } from "../../src/base/random.ts";
import { placeReplicas, topUpReplicas } from "../../src/controller/placement.ts";
import { EMPTY_IMAGE } from "../../src/metadata/image.ts";

const imageWith = (racks) => ({
  ...EMPTY_IMAGE,
  brokers: new Map(racks.map((rack, id) => [id, { id, rack, fenced: false, shuttingDown: false, endpoints: [{}] }])),
});
const spread = (counts) => Math.max(...counts) - Math.min(...counts);

describe("placing replicas", () => {
  it("uses as many racks as it can, no broker twice, and every broker as leader in turn", () => {
    const racks = fc.array(fc.constantFrom("a", "b", "c", "d"), { minLength: 1, maxLength: 9 });
    const property = fc.property(racks, fc.integer({ min: 1, max: 40 }), fc.nat(), (racks, partitions, seed) => {
      const factor = 1 + (seed % racks.length);
      const assignment = placeReplicas(imageWith(racks), partitions, factor, seededRandom(seed));
      for (const replicas of assignment) {
        assert.equal(new Set(replicas).size, factor);
        assert.equal(new Set(replicas.map((id) => racks[id])).size, Math.min(factor, new Set(racks).size));
      }
      assert.ok(spread(racks.map((_, id) => assignment.filter(([leader]) => leader === id).length)) <= 1);
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
  });

  it("replaces an id that no broker has from an unused rack, and comes up short without a spare broker", () => {
    for (let seed = 1; seed <= 10; seed++)
      assert.deepEqual(topUpReplicas(imageWith(["a", "a", "b", "a"]), [3000, 1], seededRandom(seed)), [1, 2]);
    assert.deepEqual(topUpReplicas(imageWith([null, null]), [0, 3000, 1], seededRandom(1)), [0, 1]);
  });

  it("spreads a failed broker's leaderships over all the others", () => {
    const assignment = placeReplicas(imageWith(Array(5).fill(null)), 100, 3, seededRandom(1));
    const successors = assignment.filter(([leader]) => leader === 0).map(([, second]) => second);
    assert.equal(spread([1, 2, 3, 4].map((id) => successors.filter((second) => second === id).length)), 0);
  });
});
