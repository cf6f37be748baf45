// Records of ACLs, quotas, credentials and tokens, in the terms of the image.
import type { Uuid } from "../base/uuid.ts";
import { type Access, type DelegationToken, partsOfEntity, type QuotaEntity, type ScramCredential } from "./access.ts";
import type { Acl, StoredAcl } from "./acls.ts";
import type { RecordOf } from "./records.ts";

export type AccessRecord =
  | RecordOf<"AccessControlEntry">
  | RecordOf<"RemoveAccessControlEntry">
  | RecordOf<"ClientQuota">
  | RecordOf<"UserScramCredential">
  | RecordOf<"RemoveUserScramCredential">
  | RecordOf<"DelegationToken">
  | RecordOf<"RemoveDelegationToken">;

/** The image must not have an ACL that says the same. */
export function aclRecord(acl: Acl, id: Uuid): AccessRecord {
  const { resourceType, resourceName, patternType, principal, host, operation, permissionType } = acl;
  const type = "AccessControlEntry";
  return { type, id, resourceType, resourceName, patternType, principal, host, operation, permissionType };
}

export function removeAclRecord({ id }: StoredAcl): AccessRecord {
  return { type: "RemoveAccessControlEntry", id };
}

/** Undefined removes the key. */
export function quotaRecord(entity: QuotaEntity, key: string, value: number | undefined): AccessRecord {
  return { type: "ClientQuota", entity: partsOfEntity(entity), key, value: value ?? 0, remove: value === undefined };
}

/** Undefined removes the credential, which must exist. Needs MetadataLevel.SCRAM. */
export function credentialRecord(
  name: string,
  mechanism: number,
  credential: ScramCredential | undefined,
): AccessRecord {
  if (!credential) return { type: "RemoveUserScramCredential", name, mechanism };
  const { salt, storedKey, serverKey, iterations } = credential;
  return { type: "UserScramCredential", name, mechanism, salt, storedKey, serverKey, iterations };
}

/** Creates or replaces the token. Needs MetadataLevel.TOKENS. */
export function tokenRecord(token: DelegationToken): AccessRecord {
  return { ...token, type: "DelegationToken" };
}

export function removeTokenRecord(tokenId: string): AccessRecord {
  return { type: "RemoveDelegationToken", tokenId };
}

/** Records that replay to all of it. */
export function* accessRecordsOf({ acls, quotas, credentials, tokens }: Access): Generator<AccessRecord> {
  for (const { entity, values } of quotas.values()) {
    for (const [key, value] of values) yield quotaRecord(entity, key, value);
  }
  for (const acl of acls.values()) yield aclRecord(acl, acl.id);
  for (const [name, byMechanism] of credentials) {
    for (const [mechanism, credential] of byMechanism) yield credentialRecord(name, mechanism, credential);
  }
  for (const token of tokens.values()) yield tokenRecord(token);
}
