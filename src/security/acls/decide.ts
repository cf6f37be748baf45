// What the ACLs say of one action.
import { type Acl, type AclTable, type SubjectAcls, WILDCARD } from "../../metadata/acls.ts";
import { AclOperation, AclPermission, PatternType } from "../../protocol/messages/acls.ts";
import { AuthorizerClass, type AuthorizerConfig } from "./config.ts";

const EVERY_USER = "User:*";

/** To be allowed the key is to be allowed the value too. A denial implies nothing. */
const IMPLIED: Readonly<Record<number, number>> = {
  [AclOperation.READ]: AclOperation.DESCRIBE,
  [AclOperation.WRITE]: AclOperation.DESCRIBE,
  [AclOperation.DELETE]: AclOperation.DESCRIBE,
  [AclOperation.ALTER]: AclOperation.DESCRIBE,
  [AclOperation.ALTER_CONFIGS]: AclOperation.DESCRIBE_CONFIGS,
};

/** StandardAuthorizer tries this name before it looks for a resource that an ACL allows. */
const PROBED_NAME = "hardcode";

export interface Subject {
  readonly principal: string;
  readonly host: string;
}

export interface Action {
  readonly operation: number;
  readonly resourceType: number;
}

/** A table as it stands for one subject. */
export interface Standing {
  readonly acls: AclTable;
  /** For the principal or for every user, from the host or from any. */
  readonly trees: readonly SubjectAcls[];
}

export function standingOf(acls: AclTable, { principal, host }: Subject): Standing {
  const ofPrincipals = [acls.of(principal), acls.of(EVERY_USER)];
  const trees = ofPrincipals.flatMap((byHost) => [byHost?.get(host), byHost?.get(WILDCARD)]);
  return { acls, trees: trees.filter((tree) => tree !== undefined) };
}

/** It takes an ACL that allows, and none that denies; or, if the config says so, no ACL on the resource for anyone. */
export function allowsOn({ acls, trees }: Standing, action: Action, name: string, config: AuthorizerConfig): boolean {
  const { operation, resourceType } = action;
  let isAllowed = false;
  for (const acl of bearingOn(trees, resourceType, name)) {
    if (denies(acl, operation)) return false;
    isAllowed ||= allows(acl, operation) || (IMPLIED[acl.operation] === operation && allows(acl, acl.operation));
  }
  return isAllowed || (config.allowsWithoutAcls && acls.covering(resourceType, name).length === 0);
}

/** Whether there could be a resource of the type on which the operation is allowed. Implied operations do not count. */
export function allowsOnSome(standing: Standing, action: Action, config: AuthorizerConfig): boolean {
  const { operation, resourceType } = action;
  const { trees } = standing;
  const denialsOn = (name: string): Acl[] =>
    bearingOn(trees, resourceType, name).filter((acl) => denies(acl, operation));
  if (denialsOn(WILDCARD).some(isOnEveryResource)) return false;
  const isLegacy = config.className === AuthorizerClass.ZOOKEEPER;
  if (isLegacy ? config.allowsWithoutAcls : allowsOn(standing, action, PROBED_NAME, config)) return true;

  const leavesSomething = (acl: Acl): boolean => {
    if (acl.resourceType !== resourceType || !allows(acl, operation)) return false;
    // Denying one name leaves the rest of a prefix.
    const undoesIt = ({ patternType }: Acl): boolean =>
      patternType === PatternType.PREFIXED || acl.patternType === PatternType.LITERAL;
    return isOnEveryResource(acl) || !denialsOn(acl.resourceName).some(undoesIt);
  };
  for (const tree of trees) {
    for (const named of tree.values()) if (named.some(leavesSomething)) return true;
  }
  return false;
}

/** Those whose pattern the resource falls under. */
function bearingOn(trees: readonly SubjectAcls[], resourceType: number, name: string): Acl[] {
  const found: Acl[] = [];
  for (const tree of trees) {
    for (const named of tree.along(name)) {
      for (const acl of named) {
        const isMatch = acl.patternType === PatternType.PREFIXED || acl.resourceName.length === name.length;
        if (isMatch && acl.resourceType === resourceType) found.push(acl);
      }
    }
    for (const acl of tree.get(WILDCARD) ?? []) {
      if (isOnEveryResource(acl) && acl.resourceType === resourceType) found.push(acl);
    }
  }
  return found;
}

function isOnEveryResource({ patternType, resourceName }: Acl): boolean {
  return patternType === PatternType.LITERAL && resourceName === WILDCARD;
}

function denies(acl: Acl, operation: number): boolean {
  return acl.permissionType === AclPermission.DENY && names(acl, operation);
}

function allows(acl: Acl, operation: number): boolean {
  return acl.permissionType === AclPermission.ALLOW && names(acl, operation);
}

function names(acl: Acl, operation: number): boolean {
  return acl.operation === operation || acl.operation === AclOperation.ALL;
}
