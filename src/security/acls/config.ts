import { OperatorError } from "../../base/errors.ts";
import type { Settings } from "../../base/settings.ts";
import { resolveReferences } from "../config-providers.ts";

export const AUTHORIZER_KEY = "authorizer.class.name";
export const SUPER_USERS_KEY = "super.users";
export const QUORUM_USERS_KEY = "pontoon.quorum.users";

export const AuthorizerClass = {
  ZOOKEEPER: "kafka.security.authorizer.AclAuthorizer",
  STANDARD: "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
} as const;

export interface AuthorizerConfig {
  /** The two differ only in who may be an idempotent producer when `allowsWithoutAcls` is set. */
  readonly className: string;
  readonly superUsers: ReadonlySet<string>;
  /** They may do what a voter does whatever the ACLs say, and before there are any. They get nothing else by it. */
  readonly quorumUsers: ReadonlySet<string>;
  /** A resource that no ACL covers is open to everyone. */
  readonly allowsWithoutAcls: boolean;
}

/** Undefined when no authorizer is named. */
export function authorizerConfigOf(settings: Settings): AuthorizerConfig | undefined {
  const className = settings.optional(AUTHORIZER_KEY)?.trim();
  if (!className) return undefined;
  if (className !== AuthorizerClass.ZOOKEEPER && className !== AuthorizerClass.STANDARD) {
    throw new OperatorError(
      `${settings.source} sets ${AUTHORIZER_KEY} to ${JSON.stringify(className)}, a class that Pontoon cannot run.`,
      `Set it to ${AuthorizerClass.STANDARD}, and put its rules into ACLs.`,
    );
  }
  return {
    className,
    superUsers: principalsOf(settings, SUPER_USERS_KEY),
    quorumUsers: principalsOf(settings, QUORUM_USERS_KEY),
    allowsWithoutAcls: settings.boolean("allow.everyone.if.no.acl.found", false),
  };
}

/** Semicolons divide them, since a certificate's name has commas. */
export function principalsIn(settings: Settings, key: string): string[] {
  const list = resolveReferences(settings, key, settings.optional(key) ?? "");
  return list.split(";").flatMap((text) => text.trim() || []);
}

function principalsOf(settings: Settings, key: string): Set<string> {
  const principals = principalsIn(settings, key);
  if (principals.every((principal) => principal.includes(":"))) return new Set(principals);
  throw settings.invalid(key, "principals divided by semicolons, such as User:admin;User:broker");
}
