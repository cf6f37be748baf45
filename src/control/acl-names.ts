// ACLs by the names that people use, to and from Kafka's numbers.
import { OperatorError } from "../base/errors.ts";
import type { Acl as Numbered } from "../metadata/acls.ts";
import { AclOperation, AclPermission, AclResourceType, PatternType } from "../protocol/messages/acls.ts";
import type { Acl, AclDraft } from "./messages.ts";

type Codes = Readonly<Record<string, number>>;

/** An empty name is `Any`, which only a filter may have. */
export function numberedAcl(acl: AclDraft): Numbered {
  return {
    resourceType: codeOf(AclResourceType, acl.resourceType, "a resource type"),
    resourceName: acl.resourceName ?? "",
    patternType: codeOf(PatternType, acl.pattern, "a pattern"),
    principal: acl.principal ?? "",
    host: acl.host ?? "",
    operation: codeOf(AclOperation, acl.operation, "an operation"),
    permissionType: codeOf(AclPermission, acl.permission, "a permission"),
  };
}

export function namedAcl(acl: Numbered): Acl {
  return {
    resourceType: nameOf(AclResourceType, acl.resourceType),
    resourceName: acl.resourceName,
    pattern: nameOf(PatternType, acl.patternType),
    principal: acl.principal,
    host: acl.host,
    operation: nameOf(AclOperation, acl.operation),
    permission: nameOf(AclPermission, acl.permissionType),
  };
}

/** As in "Allow User:alice from * to Read Topic orders (Literal)". */
export function describeAcl({
  permission,
  principal,
  host,
  operation,
  resourceType,
  resourceName,
  pattern,
}: Acl): string {
  return `${permission} ${principal} from ${host} to ${operation} ${resourceType} ${resourceName} (${pattern})`;
}

function codeOf(codes: Codes, name: string | undefined, what: string): number {
  const plain = (text: string): string => text.replace(/[-_]/g, "").toLowerCase();
  const [, code] = Object.entries(codes).find(([key]) => plain(key) === plain(name || "any")) ?? [];
  if (code !== undefined) return code;
  const names = Object.values(codes).map((each) => nameOf(codes, each));
  throw new OperatorError(
    `${JSON.stringify(name)} is not ${what}.`,
    `Give one of ${names.slice(1).join(", ")}.`,
    "usage",
  );
}

function nameOf(codes: Codes, code: number): string {
  const [key = "UNKNOWN"] = Object.entries(codes).find(([, each]) => each === code) ?? [];
  return key.toLowerCase().replace(/(?:^|_)(.)/g, (_whole, letter: string) => letter.toUpperCase());
}
