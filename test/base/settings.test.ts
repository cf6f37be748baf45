import assert from "node:assert/strict";
import { Settings } from "../../src/base/settings.ts";

const settingsOf = (value: string) => new Settings(new Map([["key", value]]), "my.properties");

describe("settings", () => {
  it("gives typed values", () => {
    assert.equal(settingsOf("+12").integer("key"), 12);
    assert.equal(settingsOf("-1").integer("key", { min: -1 }), -1);
    assert.equal(settingsOf("FALSE").boolean("key", true), false);
    assert.equal(settingsOf("b").choice("key", ["a", "b"]), "b");
    assert.deepEqual(settingsOf("kafka-1:9092").address("key"), { host: "kafka-1", port: 9092 });
    assert.deepEqual(settingsOf("a://:1 , B://h:2,").listeners("key"), [
      { name: "A", host: "", port: 1 },
      { name: "B", host: "h", port: 2 },
    ]);
  });

  it("falls back when a key is absent or empty, even to 0 or false", () => {
    assert.equal(settingsOf("").integer("key", { fallback: 0 }), 0);
    assert.equal(settingsOf("true").boolean("other", false), false);
    assert.equal(settingsOf("").optional("key"), undefined);
  });

  it("names the file, the key and what is wanted when a required key is missing", () => {
    assert.throws(() => settingsOf("1").integer("node.id", { max: 9 }), {
      name: "OperatorError",
      message: "my.properties has no node.id.",
      fix: "Set node.id to a whole number from 0 to 9.",
    });
  });

  it("quotes a bad value, and never falls back on one", () => {
    const reads: [string[], (settings: Settings) => unknown][] = [
      [["1.5", "1e3", "0x10", "12ms", "-1", "2147483648", "1\n2"], (bad) => bad.integer("key", { fallback: 1 })],
      [["yes", "1"], (bad) => bad.boolean("key", true)],
      [["c", "A"], (bad) => bad.choice("key", ["a", "b"], "a")],
      [["host"], (bad) => bad.address("key", { host: "h", port: 1 })],
      [[",", "A://h:1,h:2"], (bad) => bad.listeners("key", [])],
    ];
    for (const [values, read] of reads) {
      for (const value of values) {
        const message = `my.properties sets key to ${JSON.stringify(value)}, which is not valid.`;
        assert.throws(() => read(settingsOf(value)), { name: "OperatorError", message });
      }
    }
  });
});
