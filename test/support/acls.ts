import { systemClock } from "../../src/base/clock.ts";
import { type Logger, silentLogger } from "../../src/base/logger.ts";
import { packagePath } from "../../src/base/package.ts";
import { Settings } from "../../src/base/settings.ts";
import { type Acl, AclTable } from "../../src/metadata/acls.ts";
import { AclOperation, AclPermission, AclResourceType, PatternType } from "../../src/protocol/messages/acls.ts";
import { Authorizer } from "../../src/security/acls/authorizer.ts";
import { AuthorizerClass, authorizerConfigOf } from "../../src/security/acls/config.ts";

export const APACHE_AUTHORIZERS = packagePath("test", "security", "ApacheAuthorizers.java");

export const WITH_AUTHORIZER = { "authorizer.class.name": AuthorizerClass.STANDARD };

/** From "ALLOW User:a READ TOPIC orders", which a host may follow. A name that ends in "..." is a prefix. */
export function parseAcl(text: string): Acl {
  const [permission, principal = "", operation, type, name = "", host = "*"] = text.split(" ");
  return {
    resourceType: AclResourceType[type as keyof typeof AclResourceType],
    resourceName: name.replace(/\.\.\.$/, ""),
    patternType: name.endsWith("...") ? PatternType.PREFIXED : PatternType.LITERAL,
    principal,
    host,
    operation: AclOperation[operation as keyof typeof AclOperation],
    permissionType: AclPermission[permission as keyof typeof AclPermission],
  };
}

/** Each ACL's id is its position. Repeats are left out. */
export function aclTableOf(acls: readonly Acl[]): AclTable {
  return acls.reduce(
    (table, acl, at) => (table.find(acl) ? table : table.with({ ...acl, id: `${at}` })),
    AclTable.EMPTY,
  );
}

export function authorizerOn(
  acls: () => AclTable | undefined,
  properties: Readonly<Record<string, string>> = {},
  { clock = systemClock, logger = silentLogger as Logger } = {},
): Authorizer {
  const config = authorizerConfigOf(
    new Settings(new Map(Object.entries({ ...WITH_AUTHORIZER, ...properties })), "test"),
  );
  if (!config) throw new Error("the properties turn the authorizer off");
  return new Authorizer({ config, acls, clock, logger });
}
