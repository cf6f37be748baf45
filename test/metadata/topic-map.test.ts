import assert from "node:assert/strict";
import fc from "fast-check";
import { TopicMap } from "../../src/metadata/topic-map.ts";

describe("a topic map", () => {
  it("holds what a Map would, and leaves the maps of earlier editors as they were", () => {
    const edit = fc.tuple(fc.nat(150).map(String), fc.option(fc.nat(), { nil: undefined, freq: 2 }));
    const property = fc.property(fc.array(fc.array(edit, { maxLength: 150, size: "max" })), (batches) => {
      const versions = [{ map: new TopicMap<number>(), model: new Map() }];
      for (const batch of batches) {
        const [editor, model] = [{}, new Map(versions.at(-1).model)];
        let { map } = versions.at(-1);
        for (const [key, value] of batch) {
          map = value === undefined ? map.delete(key, editor) : map.set(key, value, editor);
          if (value === undefined) model.delete(key);
          else model.set(key, value);
        }
        versions.push({ map, model });
      }
      for (const { map, model } of versions) {
        assert.deepEqual([map.size, [...map].sort()], [model.size, [...model].sort()]);
        for (let key = 0; key <= 150; key++) assert.equal(map.get(String(key)), model.get(String(key)));
      }
    });
    fc.assert(property, { seed: 1, numRuns: 40 });
  });

  it("keeps apart so many keys that some share a whole hash", () => {
    const keys = Array.from({ length: 150_000 }, (_, index) => `orders-${index}`);
    const full = keys.reduce((map, key, index) => map.set(key, index, keys), new TopicMap<number>());
    assert.equal(full.size, keys.length);
    assert.ok(keys.every((key, index) => full.get(key) === index));
    const emptied = keys.slice(1).reduce((map, key) => map.delete(key, full), full);
    assert.deepEqual([...emptied], [[keys[0], 0]]);
  });
});
