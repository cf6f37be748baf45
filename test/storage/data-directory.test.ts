import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { readProperties } from "../../src/base/properties.ts";
import { isUuid } from "../../src/base/uuid.ts";
import { openDataDirectory, readStoredClusterId } from "../../src/storage/data-directory.ts";

describe("a data directory", () => {
  let root: string;
  let path: string;
  const open = (overrides = {}) =>
    openDataDirectory({ path, nodeId: 3000, clusterId: "cluster-a", source: "c.properties", ...overrides });
  const writeMeta = (text: string) => {
    mkdirSync(path, { recursive: true });
    writeFileSync(join(path, "meta.properties"), text);
  };

  beforeEach(() => {
    root = mkdtempSync(join(tmpdir(), "pontoon-data-"));
    path = join(root, "new", "data");
  });
  afterEach(() => rmSync(root, { recursive: true }));

  it("is made on first use, with a version 1 meta.properties that later starts leave alone", () => {
    assert.equal(readStoredClusterId(path), undefined);
    open().close();
    const file = join(path, "meta.properties");
    const { "directory.id": directoryId = "", ...rest } = Object.fromEntries(readProperties(file));
    assert.deepEqual(rest, { version: "1", "cluster.id": "cluster-a", "node.id": "3000" });
    assert.ok(isUuid(directoryId));
    const text = readFileSync(file, "utf8");
    open().close();
    assert.equal(readFileSync(file, "utf8"), text);
    assert.equal(readStoredClusterId(path), "cluster-a");
  });

  it("is refused while it is in use", () => {
    const first = open();
    assert.throws(open, { name: "OperatorError", message: /data \(from c.properties\) is in use/ });
    first.close();
    open().close();
  });

  const refusals = [
    [
      "another cluster's",
      "version=1\ncluster.id=cluster-b\nnode.id=3000",
      /meta.properties has cluster id cluster-b, but c.properties has cluster-a/,
    ],
    [
      "another node's",
      "version=1\ncluster.id=cluster-a\nnode.id=3001",
      /meta.properties has node id 3001, but c.properties has 3000/,
    ],
    ["a ZooKeeper-mode broker's", "version=0\ncluster.id=cluster-a\nbroker.id=1", /has node id 1, but/],
    ["of unknown ownership", "", /does not say whose data this is/],
  ] as const;
  for (const [whose, text, message] of refusals) {
    it(`is refused and left as it was when it is ${whose}`, () => {
      writeMeta(text);
      assert.throws(open, { name: "OperatorError", message });
      assert.deepEqual(readdirSync(path), ["meta.properties"]);
      assert.equal(readFileSync(join(path, "meta.properties"), "utf8"), text);
    });
  }

  it("is refused when it cannot be made", () => {
    writeFileSync(join(root, "new"), "a file");
    assert.throws(open, { name: "OperatorError", message: /Cannot use the data directory .* not a directory/ });
    assert.throws(() => readStoredClusterId(path), { name: "OperatorError" });
  });
});
