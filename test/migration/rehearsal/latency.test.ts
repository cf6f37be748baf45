import assert from "node:assert/strict";
import { latencyPoints } from "../../../migration/rehearsal/latency.ts";

describe("the points of a latency plot", () => {
  it("stay few for a long run, and keep a lone stall", () => {
    const sends = Array.from({ length: 500_000 }, (_, index) => [7_000 + index * 10, index === 123_456 ? 900 : 2]);
    const points = latencyPoints(sends, 7_000);
    assert.ok(points.length > 900 && points.length <= 1_000);
    assert.deepEqual(
      points.filter(({ longestMs }) => longestMs > 2),
      [{ atMs: 1_234_560, longestMs: 900 }],
    );
  });
});
