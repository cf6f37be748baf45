import { Map as PersistentMap } from "immutable";
import { invariant } from "../base/errors.ts";
import type { Uuid } from "../base/uuid.ts";

/** The numbers are those of protocol/messages/acls.ts. */
export interface ResourcePattern {
  readonly resourceType: number;
  readonly resourceName: string;
  readonly patternType: number;
}

export interface Acl extends ResourcePattern {
  /** `Type:name`. */
  readonly principal: string;
  readonly host: string;
  readonly operation: number;
  readonly permissionType: number;
}

export interface StoredAcl extends Acl {
  readonly id: Uuid;
}

export function patternKeyOf({ resourceType, patternType, resourceName }: ResourcePattern): string {
  return `${resourceType}:${patternType}:${resourceName}`;
}

/** Equal for ACLs that say the same, whatever their ids. */
export function aclKeyOf(acl: Acl): string {
  return JSON.stringify([patternKeyOf(acl), acl.principal, acl.host, acl.operation, acl.permissionType]);
}

/** Immutable. No two of its ACLs say the same. */
export class AclTable {
  static readonly EMPTY = new AclTable(PersistentMap(), PersistentMap());

  readonly #byId: PersistentMap<Uuid, StoredAcl>;
  readonly #byPattern: PersistentMap<string, PersistentMap<string, StoredAcl>>;

  private constructor(
    byId: PersistentMap<Uuid, StoredAcl>,
    byPattern: PersistentMap<string, PersistentMap<string, StoredAcl>>,
  ) {
    this.#byId = byId;
    this.#byPattern = byPattern;
  }

  get size(): number {
    return this.#byId.size;
  }

  values(): Iterable<StoredAcl> {
    return this.#byId.values();
  }

  /** The ACLs that were written for exactly this pattern. */
  on(pattern: ResourcePattern): Iterable<StoredAcl> {
    return this.#byPattern.get(patternKeyOf(pattern))?.values() ?? [];
  }

  get(id: Uuid): StoredAcl | undefined {
    return this.#byId.get(id);
  }

  find(acl: Acl): StoredAcl | undefined {
    return this.#byPattern.get(patternKeyOf(acl))?.get(aclKeyOf(acl));
  }

  with(acl: StoredAcl): AclTable {
    const [patternKey, key] = [patternKeyOf(acl), aclKeyOf(acl)];
    const siblings = this.#byPattern.get(patternKey) ?? PersistentMap<string, StoredAcl>();
    invariant(!this.#byId.has(acl.id) && !siblings.has(key), `the ACL ${key} (${acl.id}) is created twice`);
    return new AclTable(this.#byId.set(acl.id, acl), this.#byPattern.set(patternKey, siblings.set(key, acl)));
  }

  without(acl: StoredAcl): AclTable {
    const patternKey = patternKeyOf(acl);
    const siblings = this.#byPattern.get(patternKey)?.delete(aclKeyOf(acl));
    const byPattern = siblings?.size ? this.#byPattern.set(patternKey, siblings) : this.#byPattern.delete(patternKey);
    return new AclTable(this.#byId.delete(acl.id), byPattern);
  }
}
