import assert from "node:assert/strict";
import { giveBack, Loan, takeBuffer } from "../../src/base/buffer-pool.ts";

const SIZE_BYTES = 20_000;

describe("the buffer pool", () => {
  it("uses memory again once it is given back, and not before", () => {
    const first = takeBuffer(SIZE_BYTES);
    assert.notEqual(takeBuffer(SIZE_BYTES).buffer, first.buffer);
    giveBack(first);
    assert.equal(takeBuffer(SIZE_BYTES + 1).buffer, first.buffer);
  });

  it("takes no memory from its next user when a buffer is given back twice, or in part", () => {
    const first = takeBuffer(SIZE_BYTES);
    giveBack(first);
    const second = takeBuffer(SIZE_BYTES);
    giveBack(first);
    giveBack(second.subarray(1));
    assert.notEqual(takeBuffer(SIZE_BYTES).buffer, second.buffer);
  });

  it("never gets back what a loan wrote off", () => {
    const loan = new Loan();
    const lost = loan.take(SIZE_BYTES);
    loan.writeOff();
    loan.giveBack();
    assert.notEqual(takeBuffer(SIZE_BYTES).buffer, lost.buffer);
  });
});
