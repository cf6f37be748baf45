import assert from "node:assert/strict";
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { cached, cachePath } from "../../../migration/rehearsal/cache.ts";
import { Workspace } from "../../../migration/rehearsal/workspace.ts";

describe("the cache", () => {
  const original = process.env["PONTOON_CACHE_DIR"];
  let workspace: Workspace;
  beforeEach(() => {
    workspace = new Workspace();
    process.env["PONTOON_CACHE_DIR"] = workspace.path("cache");
  });
  afterEach(async () => {
    if (original === undefined) delete process.env["PONTOON_CACHE_DIR"];
    else process.env["PONTOON_CACHE_DIR"] = original;
    await workspace.close();
  });

  it("builds an entry once", async () => {
    let builds = 0;
    const build = async (_: Workspace, out: string) => writeFileSync(join(out, `build-${++builds}`), "");
    await Promise.all([cached("entry", build), cached("entry", build)]);
    assert.deepEqual(readdirSync(await cached("entry", build)), ["build-1"]);
  });

  it("keeps nothing of a build that fails halfway", async () => {
    const failing = cached("entry", async (_, out) => {
      writeFileSync(join(out, "half"), "");
      throw new Error("planted");
    });
    await assert.rejects(failing, /planted/);
    assert.deepEqual(readdirSync(workspace.path("cache")), []);
  });

  it("yields to another run that finishes first", async () => {
    const entry = await cached("entry", async (_, out) => {
      writeFileSync(join(out, "ours"), "");
      mkdirSync(cachePath("entry/theirs"), { recursive: true });
    });
    assert.deepEqual(readdirSync(entry), ["theirs"]);
    assert.deepEqual(readdirSync(workspace.path("cache")), ["entry"]);
  });
});
