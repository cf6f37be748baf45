import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { packagePath } from "../../src/base/package.ts";
import { runCli, startCli } from "../support/cli.ts";

describe("the pontoon command", () => {
  it("prints its version", async () => {
    const { version } = JSON.parse(readFileSync(packagePath("package.json"), "utf8"));
    assert.deepEqual(await runCli(["--version"]), { code: 0, stdout: `${version}\n`, stderr: "" });
  });

  it("does not crash when its reader has gone", async () => {
    const { child, ended } = startCli(["migrate", "start", "--help"]);
    child.stdout.destroy();
    assert.deepEqual(await ended, { code: 0, stdout: "", stderr: "" });
  });

  for (const [args, message] of [
    [["migrate", "stats"], /unknown command 'stats'.*Did you mean/],
    [["migrate", "status", "--control", "http://c1:9094"], /Give HOST:PORT/],
    [["migrate", "status", "--timeout", "soon"], /number of seconds/],
    [["migrate", "start", "--allow-down", "1,two"], /Give ids/],
    [["migrate", "broker", "--to", "kraft"], /Give pontoon, kafka or zookeeper/],
  ] as const) {
    it(`exits with 2, one message and a JSON error on \`${args.join(" ")}\``, async () => {
      const { code, stdout, stderr } = await runCli([...args, "--json"]);
      const { error } = JSON.parse(stdout);
      assert.deepEqual([code, error.kind], [2, "usage"]);
      assert.match(error.message, message);
      assert.equal(stderr, `Error: ${error.message}\nFix: ${error.fix}\n`);
    });
  }
});
