import assert from "node:assert/strict";
import { MAX_IDS, ProducerConnections } from "../../../src/broker/transactions/connections.ts";
import { testPeer } from "../../support/peer.ts";

describe("the connections that producers have used", () => {
  it("forget the earliest id of one that has carried too many", () => {
    const connections = new ProducerConnections();
    const [old, current] = [testPeer(), testPeer()];
    for (let index = 0; index < MAX_IDS; index++) connections.note(`id-${index}`, old);
    const ids = ["id-0", "id-1"];
    for (const id of ids) connections.note(id, current);
    const thoseThatLeft = () => ids.filter((id) => connections.hasLeft(id, old));
    assert.deepEqual(thoseThatLeft(), ids);
    connections.note("one more", old);
    assert.deepEqual(thoseThatLeft(), ["id-1"]);
  });
});
