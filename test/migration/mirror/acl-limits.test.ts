import assert from "node:assert/strict";
import { acls } from "../../../migration/mirror/entities/acls.ts";
import { compareEntity } from "../../../migration/mirror/entities/entities.ts";
import { surveyEntities } from "../../../migration/mirror/entities/survey.ts";
import { vetoRecords } from "../../../migration/phases/veto-records.ts";
import { MalformedZnode } from "../../../migration/zookeeper/json.ts";
import { systemRandom } from "../../../src/base/random.ts";
import { removeAclRecord } from "../../../src/metadata/access-records.ts";
import { EMPTY_IMAGE } from "../../../src/metadata/image.ts";
import { replay } from "../../../src/metadata/replay.ts";
import { passwords } from "../../support/tree-bridge.ts";

const PATH = "/kafka-acl/Topic/orders";

/** Of a little over 10 kB for each ACL. */
function znodeWith(count: number) {
  const entries = Array.from({ length: count }, (_, at) => ({
    ...{ principal: `User:${at}`.padEnd(10_000, "x"), host: "*" },
    ...{ operation: "Read", permissionType: "Allow" },
  }));
  return { data: Buffer.from(JSON.stringify({ version: 1, acls: entries })), childCount: 0 };
}

describe("ACL znodes that Pontoon cannot take", () => {
  it("are unreadable for their name only until they are deleted", () => {
    for (const path of ["/kafka-acl/Group/team/app", "/kafka-acl/Nonsense/x"]) {
      assert.ok(compareEntity(EMPTY_IMAGE, { path, kind: acls, znode: znodeWith(1) }) instanceof MalformedZnode);
      assert.equal(compareEntity(EMPTY_IMAGE, { path, kind: acls, znode: undefined }).changes?.size, 0);
    }
  });

  it("are named by preflight when they are too large to be written back", async () => {
    const children = { "/kafka-acl": ["Topic"], "/kafka-acl/Topic": ["orders"] };
    const zookeeper = {
      children: async (path) => children[path],
      getMany: async (paths) => paths.map(() => znodeWith(95)),
    };
    const { malformed } = await surveyEntities(zookeeper, passwords);
    assert.match(malformed[0]?.message ?? "", /orders cannot be read: it has \d+ bytes/);
  });

  it("may shrink only to a size that can be written, so that no change stops the mirror", () => {
    const vetoOfRemoval = (count: number) => {
      const records = acls.recordsFor(PATH, acls.stored(PATH, znodeWith(count)), EMPTY_IMAGE, systemRandom);
      const { image } = replay(EMPTY_IMAGE, records, 0n);
      const [first] = image.access.acls.values();
      return vetoRecords([removeAclRecord(first)], image, passwords, undefined)?.message ?? "";
    };
    assert.equal(vetoOfRemoval(85), "");
    assert.match(vetoOfRemoval(95), /would be larger than/);
  });
});
