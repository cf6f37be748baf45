// Until Pontoon has taken over, the cluster's users and ACLs are in ZooKeeper, and callers are judged by those.
import { messageOf, OperatorError } from "../../src/base/errors.ts";
import { AclTable } from "../../src/metadata/acls.ts";
import { AclResourceType, CLUSTER_RESOURCE, PatternType } from "../../src/protocol/messages/acls.ts";
import type { Directory } from "../../src/security/callers/directory.ts";
import { SCRAM_NAMES } from "../../src/security/sasl/scram.ts";
import { aclPathOf, decodeAcls } from "../zookeeper/acl-znodes.ts";
import { clientPathOf, decodeCredential } from "../zookeeper/client-znodes.ts";
import { decodeConfig } from "../zookeeper/znodes.ts";
import type { Znode } from "../zookeeper/zookeeper.ts";
import type { Sessions } from "./sessions.ts";

/** Longer than any user's, and short enough that no stranger can make ZooKeeper drop the connection. */
const MAX_USER_LENGTH = 1_000;

/** Every pattern that covers the cluster. */
const CLUSTER_PATTERNS = [
  ...[CLUSTER_RESOURCE, "*"].map((resourceName) => ({ resourceName, patternType: PatternType.LITERAL })),
  ...Array.from(CLUSTER_RESOURCE, (_letter, last) => ({
    resourceName: CLUSTER_RESOURCE.slice(0, last + 1),
    patternType: PatternType.PREFIXED,
  })),
].map((pattern) => ({ ...pattern, resourceType: AclResourceType.CLUSTER }));

export function zooKeeperDirectory(sessions: Sessions): Directory {
  const read = async <Value>(paths: string[], decode: (znodes: (Znode | undefined)[]) => Value): Promise<Value> => {
    try {
      if (!sessions.connected) throw new Error(sessions.problem);
      return decode(await sessions.connected.getMany(paths));
    } catch (error) {
      throw new OperatorError(
        `The cluster's users and ACLs are still in ZooKeeper, and cannot be read: ${messageOf(error)}`,
        "Mend that, or log in with the certificate of one of super.users.",
      );
    }
  };
  return {
    async credentialsOf(user) {
      if (user.length > MAX_USER_LENGTH || /^\.\.?$/.test(user)) return [];
      const path = clientPathOf({ user });
      return read([path], ([znode]) => {
        const config = znode?.data.length ? decodeConfig(path, znode.data) : undefined;
        return SCRAM_NAMES.flatMap((mechanism) => {
          const text = config?.get(mechanism);
          return text === undefined ? [] : [{ ...decodeCredential(path, mechanism, text), mechanism }];
        });
      });
    },
    acls: () =>
      read(CLUSTER_PATTERNS.map(aclPathOf), (znodes) =>
        CLUSTER_PATTERNS.flatMap((pattern, index) => {
          const data = znodes[index]?.data;
          return data?.length ? decodeAcls(aclPathOf(pattern), data).map((entry) => ({ ...pattern, ...entry })) : [];
        }).reduce(
          (table, acl, id) => (table.find(acl) ? table : table.with({ ...acl, id: String(id) })),
          AclTable.EMPTY,
        ),
      ),
  };
}
