import assert from "node:assert/strict";
import { quotaKeyOf } from "../../src/metadata/access.ts";
import {
  aclRecord,
  credentialRecord,
  quotaRecord,
  removeAclRecord,
  removeTokenRecord,
  tokenRecord,
} from "../../src/metadata/access-records.ts";
import { Delta } from "../../src/metadata/delta.ts";
import { EMPTY_IMAGE } from "../../src/metadata/image.ts";
import { encodeValues } from "../../src/metadata/plain/encode.ts";
import { replay, replayValues } from "../../src/metadata/replay.ts";
import { imageLoader } from "../../src/metadata/snapshot.ts";
import { Values } from "../../src/raft/values.ts";
import { snapshotValues } from "../support/snapshots.ts";

const acl = {
  id: `${"a".repeat(21)}A`,
  resourceType: 2,
  resourceName: "orders",
  patternType: 3,
  principal: "User:CN=a,O=b",
  host: "*",
  operation: 3,
  permissionType: 3,
};
const [salt, storedKey, serverKey] = ["salt", "stored", "server"].map((text) => Buffer.from(text));
const token = {
  tokenId: "t",
  owner: "User:a",
  requester: "User:b",
  renewers: ["User:c"],
  issueTimestamp: 1n,
  maxTimestamp: 3n,
  expirationTimestamp: 2n,
};
const entities = [{ user: "a" }, { user: null }, { user: "null" }, { user: "a", clientId: null }, { clientId: "a" }];
const plain = ({ access }) => ({
  acls: [...access.acls.values()],
  quotas: access.quotas.toObject(),
  credentials: access.credentials.toObject(),
  tokens: access.tokens.toObject(),
});

describe("ACLs, quotas, credentials and tokens in the image", () => {
  const filled = replay(
    EMPTY_IMAGE,
    [
      aclRecord(acl, acl.id),
      ...entities.map((entity, index) => quotaRecord(entity, "producer_byte_rate", index + 1)),
      credentialRecord("a", 2, { salt, storedKey, serverKey, iterations: 4096 }),
      tokenRecord(token),
    ],
    8n,
  );

  it("keep a credential whole when the leader encodes its next batch", () => {
    const encoded = (name, salt) =>
      encodeValues([credentialRecord(name, 2, { salt, storedKey, serverKey, iterations: 4096 })], 21);
    const { image } = replayValues(EMPTY_IMAGE, encoded("a", salt), 1n);
    encoded("b", Buffer.from("next"));
    assert.deepEqual(image.access.credentials.get("a").get(2).salt, salt);
  });

  it("survive a snapshot", () => {
    let loaded = EMPTY_IMAGE;
    const loader = imageLoader((image) => {
      loaded = image;
    });
    loader.add(Values.of(snapshotValues(filled.image)));
    loader.finish(8n);
    assert.deepEqual(plain(loaded), plain(filled.image));
    assert.deepEqual([...loaded.access.acls.on(acl)], [acl]);
    assert.deepEqual(
      entities.map((entity) => loaded.access.quotas.get(quotaKeyOf(entity)).values.get("producer_byte_rate")),
      [1, 2, 3, 4, 5],
    );
  });

  it("leave nothing behind when removed, and are named by the delta either way", () => {
    const removals = [
      removeAclRecord(acl),
      ...entities.map((entity) => quotaRecord(entity, "producer_byte_rate", undefined)),
      credentialRecord("a", 2, undefined),
      removeTokenRecord("t"),
    ];
    const emptied = replay(filled.image, removals, 16n);
    assert.deepEqual(plain(emptied.image), plain(EMPTY_IMAGE));
    assert.equal(emptied.image.access.acls.find(acl), undefined);
    for (const delta of [filled.delta, new Delta().include(emptied.delta)]) {
      assert.deepEqual(delta.access, Delta.ofWhole(filled.image).access);
    }
  });

  it("refuses the records that would stop Apache's controller", () => {
    assert.throws(() => replay(filled.image, [aclRecord(acl, `${"b".repeat(21)}A`)], 9n), /created twice/);
    assert.throws(() => replay(EMPTY_IMAGE, [removeAclRecord(acl)], 1n), /unknown ACL/);
    assert.throws(() => replay(filled.image, [credentialRecord("a", 1, undefined)], 9n), /unknown credential/);
  });
});
