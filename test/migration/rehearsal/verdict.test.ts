import assert from "node:assert/strict";
import { judgeTraffic } from "../../../migration/rehearsal/verdict.ts";

describe("the verdict on traffic", () => {
  const all = [0, 1, 2, 3, 4, 5];
  const evens = [0, 2, 4];
  const odds = [1, 3, 5];
  const clean = { acknowledged: all, failed: [], stored: [evens, odds], consumed: all, longestStallMs: 7, errors: [] };
  const faultless = { failed: 0, lost: 0, duplicated: 0, reordered: 0, missedByConsumer: 0, redelivered: 0 };

  const cases = {
    "passes when every record is stored once and in order": [{}, { intact: true }],
    "finds a record lost from the middle": [{ stored: [[0, 4], odds] }, { lost: 1 }],
    "finds a truncated partition, although the live consumer saw it whole": [{ stored: [evens, [1]] }, { lost: 2 }],
    "counts each extra copy": [{ stored: [[0, 2, 2, 4, 0], odds] }, { duplicated: 2 }],
    "finds a copy in another partition": [{ stored: [evens, [1, 3, 4, 5]] }, { duplicated: 1 }],
    "does not let a duplicate hide a loss": [{ stored: [[0, 2, 2], odds] }, { lost: 1, duplicated: 1 }],
    "finds records out of order": [{ stored: [[4, 0, 2], odds] }, { reordered: 2 }],
    "fails a failed send, without calling it lost": [{ failed: [6] }, { failed: 1 }],
    "finds what the live consumer missed": [{ consumed: [0, 1, 2, 3, 3, 4] }, { missedByConsumer: 1, redelivered: 1 }],
    "allows the live consumer a redelivery": [{ consumed: [...all, 5] }, { redelivered: 1, intact: true }],
    "does not pass a run without records": [{ acknowledged: [], stored: [], consumed: [] }, { acknowledged: 0 }],
  };
  for (const [behaviour, [planted, expected]] of Object.entries(cases)) {
    it(behaviour, () => {
      const rest = { acknowledged: 6, longestStallMs: 7, errors: [], transactions: null, intact: false };
      assert.deepEqual(judgeTraffic({ ...clean, ...planted }), { ...faultless, ...rest, ...expected });
    });
  }

  const copies = {
    "passes a copy that has every record once": [{}, { exactlyOnce: true }],
    "finds a record that the copy lacks": [{ stored: [evens, [1, 5]] }, { missing: 1 }],
    "finds an aborted record that shows in the copy": [{ stored: [[0, 2, 2, 4], odds] }, { duplicated: 1 }],
    "finds a copy out of order": [{ stored: [evens, [1, 5, 3]] }, { reordered: 1 }],
    "allows the copier an error": [{ interrupted: 1 }, { interrupted: 1, exactlyOnce: true }],
  };
  for (const [behaviour, [planted, expected]] of Object.entries(copies)) {
    it(behaviour, () => {
      const counts = { committed: 3, aborted: 1, interrupted: 0, errors: [] };
      const { transactions, intact } = judgeTraffic({
        ...clean,
        copy: { ...counts, stored: [evens, odds], ...planted },
      });
      assert.deepEqual(transactions, {
        ...counts,
        missing: 0,
        duplicated: 0,
        reordered: 0,
        exactlyOnce: false,
        ...expected,
      });
      assert.equal(intact, transactions.exactlyOnce);
    });
  }
});
