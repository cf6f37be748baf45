// An ACL is its own key, and has no value.
import { randomUuid } from "../../../src/base/uuid.ts";
import { aclRecord, removeAclRecord } from "../../../src/metadata/access-records.ts";
import {
  type AclEntry,
  aclNotice,
  aclPathOf,
  decodeAcls,
  describeAclEntry,
  encodeAcls,
  patternAt,
  slashInName,
} from "../../zookeeper/acl-znodes.ts";
import { Paths } from "../../zookeeper/paths.ts";
import { childPaths, type EntityKind, type Entries, NO_ENTRIES, withChanges } from "./kind.ts";

const ROOTS = [Paths.literalAcls, Paths.prefixedAcls];

export const acls: EntityKind = {
  roots: ROOTS,
  pathsInZooKeeper: async (zookeeper) => childPaths(zookeeper, await childPaths(zookeeper, ROOTS)),
  pathsInLog: ({ access }) => Array.from(access.acls.values(), aclPathOf),
  touchedBy: ({ access }) => Array.from(access.acls.values(), (acl) => [aclPathOf(acl), keyOf(acl)]),

  stored(path, { data, childCount }) {
    patternAt(path);
    if (childCount > 0) throw slashInName(path);
    return entriesOf(decodeAcls(path, data));
  },

  logged: (path, { access }) => entriesOf(access.acls.on(patternAt(path))),

  recordsFor(path, changes, { access }, random) {
    const pattern = patternAt(path);
    return Array.from(changes.keys(), (key) => {
      const acl = { ...pattern, ...entryOf(key) };
      const logged = access.acls.find(acl);
      return logged ? removeAclRecord(logged) : aclRecord(acl, randomUuid(random));
    });
  },

  merge(path, data, changes) {
    const merged = withChanges(data ? entriesOf(decodeAcls(path, data)) : NO_ENTRIES, changes);
    return merged.size > 0 ? encodeAcls(Array.from(merged.keys(), entryOf)) : undefined;
  },

  noticeOf: (path) => aclNotice(patternAt(path)),
  describe: (key, value) => `${value === undefined ? "no" : "the"} ACL ${describeAclEntry(entryOf(key))}`,
};

function keyOf({ principal, host, operation, permissionType }: AclEntry): string {
  return JSON.stringify({ principal, host, operation, permissionType });
}

function entryOf(key: string): AclEntry {
  return JSON.parse(key) as AclEntry;
}

function entriesOf(entries: Iterable<AclEntry>): Entries {
  return new Map(Array.from(entries, (entry) => [keyOf(entry), ""]));
}
