import assert from "node:assert/strict";
import { trendOf } from "../../../../scripts/faults/flatness.ts";

function isFlat(figure: "residentMiB" | "openFiles", valueAt: (index: number) => number) {
  const samples = Array.from({ length: 90 }, (_, index) => ({
    residentMiB: 0,
    openFiles: 0,
    [figure]: valueAt(index),
  }));
  return trendOf(samples, figure).isFlat;
}

describe("the soak's rule for flat", () => {
  it("allows for warming up, and for a spike", () => {
    assert.ok(isFlat("residentMiB", (index) => (index === 85 ? 400 : Math.min(60 + 2 * index, 120))));
  });

  it("allows for a long rise that is given back", () => {
    assert.ok(isFlat("residentMiB", (index) => (index >= 65 && index < 85 ? 130 : 88)));
  });

  it("catches a steady leak of memory or of files", () => {
    assert.ok(!isFlat("residentMiB", (index) => 100 + index / 2));
    assert.ok(!isFlat("openFiles", (index) => 40 + Math.floor(index / 3)));
  });

  it("does not pass without samples", () => assert.ok(!trendOf([], "openFiles").isFlat));
});
