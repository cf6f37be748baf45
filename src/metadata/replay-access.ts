import { invariant } from "../base/errors.ts";
import { withEntry } from "../base/with-entry.ts";
import { type Access, entityOfParts, quotaKeyOf, type ScramCredential } from "./access.ts";
import type { AccessDelta } from "./access-delta.ts";
import type { AccessRecord } from "./access-records.ts";
import type { RecordOf } from "./records.ts";

export function replayAccess(access: Access, record: AccessRecord, delta: AccessDelta): Access {
  switch (record.type) {
    case "AccessControlEntry": {
      const { type: _, ...acl } = record;
      delta.addAcl(acl);
      return { ...access, acls: access.acls.with(acl) };
    }
    case "RemoveAccessControlEntry": {
      const acl = access.acls.get(record.id);
      invariant(acl, `a record removes the unknown ACL ${record.id}`);
      delta.addAcl(acl);
      return { ...access, acls: access.acls.without(acl) };
    }
    case "ClientQuota":
      return withQuota(access, record, delta);
    case "UserScramCredential":
    case "RemoveUserScramCredential":
      return withCredential(access, record, delta);
    case "DelegationToken": {
      const { type: _, ...token } = record;
      delta.tokens.add(token.tokenId);
      return { ...access, tokens: access.tokens.set(token.tokenId, token) };
    }
    case "RemoveDelegationToken":
      delta.tokens.add(record.tokenId);
      return { ...access, tokens: access.tokens.delete(record.tokenId) };
  }
}

function withQuota(access: Access, record: RecordOf<"ClientQuota">, delta: AccessDelta): Access {
  const { quotas } = access;
  const entity = entityOfParts(record.entity);
  const key = quotaKeyOf(entity);
  const values = withEntry(quotas.get(key)?.values ?? new Map(), record.key, record.remove ? undefined : record.value);
  delta.addQuota(entity, [record.key]);
  return { ...access, quotas: values.size > 0 ? quotas.set(key, { entity, values }) : quotas.delete(key) };
}

function withCredential(
  access: Access,
  record: RecordOf<"UserScramCredential"> | RecordOf<"RemoveUserScramCredential">,
  delta: AccessDelta,
): Access {
  const { credentials } = access;
  const { name, mechanism } = record;
  const credential = record.type === "UserScramCredential" ? credentialOf(record) : undefined;
  const before = credentials.get(name) ?? new Map<number, ScramCredential>();
  // Apache's controller stops on such a record, so it must never reach the log.
  invariant(credential || before.has(mechanism), `a record removes an unknown credential of ${name}`);
  const after = withEntry(before, mechanism, credential);
  delta.addCredentials(name, [mechanism]);
  return { ...access, credentials: after.size > 0 ? credentials.set(name, after) : credentials.delete(name) };
}

/** Copies, since decoded bytes are only lent: the leader encodes its next batch over them. */
function credentialOf({ salt, storedKey, serverKey, iterations }: ScramCredential): ScramCredential {
  return { salt: Buffer.from(salt), storedKey: Buffer.from(storedKey), serverKey: Buffer.from(serverKey), iterations };
}
