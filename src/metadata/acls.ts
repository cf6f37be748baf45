import { Map as PersistentMap } from "immutable";
import { invariant } from "../base/errors.ts";
import type { Uuid } from "../base/uuid.ts";
import { withEntry } from "../base/with-entry.ts";
import { PatternType } from "../protocol/messages/acls.ts";
import { NameTree } from "./name-tree.ts";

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

/** As a literal name it stands for every resource, and as a host for every address. */
export const WILDCARD = "*";

/** The ACLs for one principal and one host, by resource name. A name has them for every type and pattern. */
export type SubjectAcls = NameTree<readonly StoredAcl[]>;

type AclsById = PersistentMap<Uuid, StoredAcl>;

interface Indexes {
  readonly byId: AclsById;
  /** By principal, then by host. A decision reads only the caller's own few, however many others have. */
  readonly bySubject: PersistentMap<string, PersistentMap<string, SubjectAcls>>;
  /** By `treeKeyOf`, then by resource name. */
  readonly byPattern: ReadonlyMap<number, NameTree<AclsById>>;
}

/** Immutable, and indexed so that an authorizer needs no copy of its own. No two of its ACLs say the same. */
export class AclTable {
  static readonly EMPTY = new AclTable({ byId: PersistentMap(), bySubject: PersistentMap(), byPattern: new Map() });

  readonly #indexes: Indexes;

  private constructor(indexes: Indexes) {
    this.#indexes = indexes;
  }

  get size(): number {
    return this.#indexes.byId.size;
  }

  values(): Iterable<StoredAcl> {
    return this.#indexes.byId.values();
  }

  /** The ACLs that were written for exactly this pattern. */
  on({ resourceType, patternType, resourceName }: ResourcePattern): Iterable<StoredAcl> {
    return this.#indexes.byPattern.get(treeKeyOf(resourceType, patternType))?.get(resourceName)?.values() ?? [];
  }

  /** The ACLs that were written for exactly this principal, by their host. */
  of(principal: string): PersistentMap<string, SubjectAcls> | undefined {
    return this.#indexes.bySubject.get(principal);
  }

  /** The ACLs of each pattern that the resource falls under: its prefixes, its name, and the wildcard. */
  covering(resourceType: number, name: string): AclsById[] {
    const { byPattern } = this.#indexes;
    const found = byPattern.get(treeKeyOf(resourceType, PatternType.PREFIXED))?.along(name) ?? [];
    const literals = byPattern.get(treeKeyOf(resourceType, PatternType.LITERAL));
    const own = literals?.get(name);
    const everyones = literals?.get(WILDCARD);
    if (own) found.push(own);
    if (everyones && everyones !== own) found.push(everyones);
    return found;
  }

  get(id: Uuid): StoredAcl | undefined {
    return this.#indexes.byId.get(id);
  }

  find(acl: Acl): StoredAcl | undefined {
    const candidates = this.of(acl.principal)?.get(acl.host)?.get(acl.resourceName);
    return candidates?.find((candidate) => aclKeyOf(candidate) === aclKeyOf(acl));
  }

  with(acl: StoredAcl): AclTable {
    invariant(!this.get(acl.id) && !this.find(acl), `the ACL ${acl.id} is created twice`);
    return new AclTable({
      byId: this.#indexes.byId.set(acl.id, acl),
      bySubject: this.#subjectsWith(acl, (siblings) => siblings.concat(acl)),
      byPattern: this.#patternsWith(acl, (siblings) => siblings.set(acl.id, acl)),
    });
  }

  without(acl: StoredAcl): AclTable {
    return new AclTable({
      byId: this.#indexes.byId.delete(acl.id),
      bySubject: this.#subjectsWith(acl, (siblings) => siblings.filter(({ id }) => id !== acl.id)),
      byPattern: this.#patternsWith(acl, (siblings) => siblings.delete(acl.id)),
    });
  }

  #subjectsWith(acl: Acl, change: (siblings: readonly StoredAcl[]) => StoredAcl[]): Indexes["bySubject"] {
    const { principal, host, resourceName } = acl;
    const { bySubject } = this.#indexes;
    const byHost = bySubject.get(principal) ?? PersistentMap<string, SubjectAcls>();
    const before = byHost.get(host) ?? NameTree.empty();
    const siblings = change(before.get(resourceName) ?? []);
    const after = before.with(resourceName, siblings.length > 0 ? siblings : undefined);
    const hosts = after.isEmpty ? byHost.delete(host) : byHost.set(host, after);
    return hosts.size > 0 ? bySubject.set(principal, hosts) : bySubject.delete(principal);
  }

  #patternsWith(acl: Acl, change: (siblings: AclsById) => AclsById): Indexes["byPattern"] {
    const { byPattern } = this.#indexes;
    const key = treeKeyOf(acl.resourceType, acl.patternType);
    const tree = byPattern.get(key) ?? NameTree.empty();
    const siblings = change(tree.get(acl.resourceName) ?? PersistentMap());
    return withEntry(byPattern, key, tree.with(acl.resourceName, siblings.size > 0 ? siblings : undefined));
  }
}

function treeKeyOf(resourceType: number, patternType: number): number {
  return resourceType * 256 + patternType;
}
