// A token is one entry. Its HMAC, which is the secret, is in neither store.
import type { DelegationToken } from "../../../src/metadata/access.ts";
import { removeTokenRecord, tokenRecord } from "../../../src/metadata/access-records.ts";
import { Paths } from "../../zookeeper/paths.ts";
import { decodeToken, encodeToken, tokenNotice } from "../../zookeeper/token-znodes.ts";
import { childPaths, type EntityKind, type Entries, NO_ENTRIES } from "./kind.ts";

const KEY = "token";

export const tokens: EntityKind = {
  roots: [Paths.delegationTokens],
  pathsInZooKeeper: (zookeeper) => childPaths(zookeeper, [Paths.delegationTokens]),
  pathsInLog: ({ access }) => Array.from(access.tokens.keys(), Paths.delegationToken),
  touchedBy: ({ access }) => Array.from(access.tokens, (id) => [Paths.delegationToken(id), KEY]),
  stored: (path, { data }) => entriesOf(decodeToken(path, data)),
  logged: (path, { access }) => entriesOf(access.tokens.get(idAt(path))),

  recordsFor: (path, changes) =>
    Array.from(changes.values(), (text) =>
      text === undefined ? removeTokenRecord(idAt(path)) : tokenRecord(decodeToken(path, Buffer.from(text))),
    ),

  merge(path, data, changes) {
    const text = changes.has(KEY) ? changes.get(KEY) : data && entriesOf(decodeToken(path, data)).get(KEY);
    return text === undefined ? undefined : Buffer.from(text);
  },

  noticeOf: (path) => tokenNotice(idAt(path)),
  describe: (_key, value) => (value === undefined ? "no token" : `the token ${value}`),
};

function entriesOf(token: DelegationToken | undefined): Entries {
  return token ? new Map([[KEY, encodeToken(token).toString()]]) : NO_ENTRIES;
}

function idAt(path: string): string {
  return path.slice(Paths.delegationTokens.length + 1);
}
