import assert from "node:assert/strict";
import { formatLogLine } from "../../src/base/log-text.ts";

const line = (fields) =>
  formatLogLine(JSON.stringify({ level: "warn", time: "2030-01-02T03:04:05.678Z", ...fields }), { inColor: false });

describe("a log line on a terminal", () => {
  it("has the time, the level, the message and then the fields", () => {
    assert.equal(
      line({ nodeId: 1, brokerIds: [2, 3], peer: "127.0.0.1", msg: "fencing brokers" }),
      "03:04:05.678 WARN  fencing brokers  nodeId=1 brokerIds=[2,3] peer=127.0.0.1\n",
    );
  });

  it("lets no value forge a field or a line, or drive the terminal", () => {
    assert.equal(
      line({ group: "a admin=true\n\x1b[2J\u009b", msg: "joined" }),
      '03:04:05.678 WARN  joined  group="a admin=true\\n\\u001b[2J\\u009b"\n',
    );
  });

  it("indents an error's stack below it", () => {
    const text = line({ err: { stack: "Error: no\n at here" }, msg: "failed" });
    assert.equal(text, "03:04:05.678 WARN  failed\n    Error: no\n     at here\n");
  });
});
