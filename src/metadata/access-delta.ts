import type { Access, QuotaEntity } from "./access.ts";
import { quotaKeyOf } from "./access.ts";
import { type Acl, aclKeyOf } from "./acls.ts";

/** The ACLs, quotas, credentials and tokens that some records touched. What became of each is in the image. */
export class AccessDelta {
  /** By `aclKeyOf`. */
  readonly acls = new Map<string, Acl>();
  /** By `quotaKeyOf`. */
  readonly quotas = new Map<string, { readonly entity: QuotaEntity; readonly keys: Set<string> }>();
  /** Mechanisms, by user name. */
  readonly credentials = new Map<string, Set<number>>();
  readonly tokens = new Set<string>();

  addAcl(acl: Acl): void {
    this.acls.set(aclKeyOf(acl), acl);
  }

  addQuota(entity: QuotaEntity, keys: Iterable<string>): void {
    const entityKey = quotaKeyOf(entity);
    this.quotas.set(entityKey, { entity, keys: new Set([...(this.quotas.get(entityKey)?.keys ?? []), ...keys]) });
  }

  addCredentials(user: string, mechanisms: Iterable<number>): void {
    this.credentials.set(user, new Set([...(this.credentials.get(user) ?? []), ...mechanisms]));
  }

  addWhole({ acls, quotas, credentials, tokens }: Access): void {
    for (const acl of acls.values()) this.addAcl(acl);
    for (const { entity, values } of quotas.values()) this.addQuota(entity, values.keys());
    for (const [user, byMechanism] of credentials) this.addCredentials(user, byMechanism.keys());
    for (const id of tokens.keys()) this.tokens.add(id);
  }

  include({ acls, quotas, credentials, tokens }: AccessDelta): void {
    for (const [key, acl] of acls) this.acls.set(key, acl);
    for (const { entity, keys } of quotas.values()) this.addQuota(entity, keys);
    for (const [user, mechanisms] of credentials) this.addCredentials(user, mechanisms);
    for (const id of tokens) this.tokens.add(id);
  }
}
