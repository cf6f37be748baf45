import assert from "node:assert/strict";
import { Injector } from "../../../../migration/rehearsal/faults/injector.ts";

describe("the injector of faults", () => {
  it("strikes nothing once a step has failed, while the records are read back", async () => {
    const events: string[] = [];
    const broker = { name: "broker-1", kill: async () => events.push("kill"), start: async () => events.push("start") };
    const watcher = { look: async () => {}, last: { phase: "bridged" } };
    const rig = { cluster: { broker: () => broker }, watcher, ended: AbortSignal.abort() };
    const options = { beganWallMs: 0, onFault: () => events.push("reported"), onSetback() {} };
    const fault = {
      target: "upgraded-broker",
      action: "kill",
      brokerId: 1,
      cue: "begin",
      afterMs: 0,
      forMs: 0,
    } as const;
    await new Injector(rig as never, options).inject(fault);
    assert.deepEqual(events, []);
  });
});
