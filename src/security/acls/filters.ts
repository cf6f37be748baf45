// The filters of DescribeAcls and DeleteAcls.
import { type Acl, type AclTable, type StoredAcl, WILDCARD } from "../../metadata/acls.ts";
import { KafkaError } from "../../protocol/error-codes.ts";
import type { RequestOf } from "../../protocol/message.ts";
import {
  AclOperation,
  AclPermission,
  AclResourceType,
  type DescribeAcls,
  PatternType,
} from "../../protocol/messages/acls.ts";

export type AclFilter = RequestOf<typeof DescribeAcls>;

/** Throws INVALID_REQUEST for a code that Kafka does not have. */
export function matchingAcls(acls: AclTable, filter: AclFilter): StoredAcl[] {
  checkCode("resource type", AclResourceType, filter.resourceTypeFilter);
  checkCode("pattern type", PatternType, filter.patternTypeFilter);
  checkCode("operation", AclOperation, filter.operation);
  checkCode("permission type", AclPermission, filter.permissionType);
  return [...candidatesOf(acls, filter)].filter((acl) => matchesPattern(filter, acl) && matchesEntry(filter, acl));
}

export function checkCode(what: string, codes: Readonly<Record<string, number>>, code: number): void {
  if (!Object.values(codes).includes(code)) throw new KafkaError("INVALID_REQUEST", `There is no ${what} ${code}.`);
}

/** A filter that names a resource or a principal costs only what those have. */
function candidatesOf(acls: AclTable, filter: AclFilter): Iterable<StoredAcl> {
  const { resourceTypeFilter: resourceType, resourceNameFilter: resourceName, patternTypeFilter: patternType } = filter;
  if (resourceName === null || resourceType === AclResourceType.ANY) {
    if (filter.principalFilter === null) return acls.values();
    return [...(acls.of(filter.principalFilter)?.values() ?? [])].flatMap((tree) => [...tree.values()].flat());
  }
  if (patternType !== PatternType.LITERAL && patternType !== PatternType.PREFIXED) {
    return acls.covering(resourceType, resourceName).flatMap((pattern) => [...pattern.values()]);
  }
  const { principalFilter: principal, hostFilter: host, operation, permissionType } = filter;
  const pattern = { resourceType, resourceName, patternType };
  const isExact = operation !== AclOperation.ANY && permissionType !== AclPermission.ANY;
  if (principal === null || host === null || !isExact) return acls.on(pattern);
  const found = acls.find({ ...pattern, principal, host, operation, permissionType });
  return found ? [found] : [];
}

function matchesPattern(filter: AclFilter, { resourceType, patternType, resourceName }: Acl): boolean {
  const { resourceTypeFilter: type, resourceNameFilter: name, patternTypeFilter: pattern } = filter;
  if (type !== AclResourceType.ANY && type !== resourceType) return false;
  if (pattern !== PatternType.MATCH) {
    return (pattern === PatternType.ANY || pattern === patternType) && (name === null || name === resourceName);
  }
  if (name === null || name === resourceName) return true;
  return patternType === PatternType.PREFIXED ? name.startsWith(resourceName) : resourceName === WILDCARD;
}

function matchesEntry({ principalFilter, hostFilter, operation, permissionType }: AclFilter, acl: Acl): boolean {
  return (
    (principalFilter === null || principalFilter === acl.principal) &&
    (hostFilter === null || hostFilter === acl.host) &&
    (operation === AclOperation.ANY || operation === acl.operation) &&
    (permissionType === AclPermission.ANY || permissionType === acl.permissionType)
  );
}
