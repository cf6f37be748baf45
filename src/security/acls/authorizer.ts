// Decides as Apache's authorizers do, straight from the image.
import type { Clock } from "../../base/clock.ts";
import type { Logger } from "../../base/logger.ts";
import type { AclTable } from "../../metadata/acls.ts";
import { canonicalHost } from "../../network/addresses.ts";
import type { Peer } from "../../network/dispatch.ts";
import { formatPrincipal } from "../../network/identity.ts";
import { AclOperation, AclResourceType, CLUSTER_RESOURCE } from "../../protocol/messages/acls.ts";
import type { AuthorizerConfig } from "./config.ts";
import { allowsOn, allowsOnSome, type Standing, type Subject, standingOf } from "./decide.ts";
import { DenialLog } from "./denial-log.ts";

export interface AuthorizerOptions {
  readonly config: AuthorizerConfig;
  /** Undefined until this node knows the cluster's ACLs. Not knowing them is never taken for there being none. */
  readonly acls: () => AclTable | undefined;
  readonly clock: Clock;
  readonly logger: Logger;
}

type Identity = Pick<Peer, "principal" | "host">;

export class Authorizer {
  readonly #options: AuthorizerOptions;
  readonly #denials: DenialLog;
  readonly #callers = new WeakMap<Identity, Caller>();

  constructor(options: AuthorizerOptions) {
    this.#options = options;
    this.#denials = new DenialLog(options.clock, options.logger);
  }

  callerOf(identity: Identity): Caller {
    let caller = this.#callers.get(identity);
    if (!caller) {
      const subject = { principal: formatPrincipal(identity.principal), host: canonicalHost(identity.host) };
      caller = new Caller(subject, this.#options, this.#denials);
      this.#callers.set(identity, caller);
    }
    return caller;
  }
}

/** One principal at one address. Every answer is from the ACLs as they stand when it is asked for. */
export class Caller {
  readonly isSuperUser: boolean;
  readonly isQuorumUser: boolean;
  readonly #subject: Subject;
  readonly #options: AuthorizerOptions;
  readonly #denials: DenialLog;
  #standing: Standing | undefined;

  constructor(subject: Subject, options: AuthorizerOptions, denials: DenialLog) {
    this.isSuperUser = options.config.superUsers.has(subject.principal);
    this.isQuorumUser = options.config.quorumUsers.has(subject.principal);
    this.#subject = subject;
    this.#options = options;
    this.#denials = denials;
  }

  get principal(): string {
    return this.#subject.principal;
  }

  /** While this is false, everything is denied, and asking again later may help. */
  get isJudgeable(): boolean {
    return this.isSuperUser || this.#options.acls() !== undefined;
  }

  /** Logs a denial. */
  may(operation: number, resourceType: number, name: string): boolean {
    if (this.has(operation, resourceType, name)) return true;
    const resource = `${nameIn(AclResourceType, resourceType)}:${name}`;
    this.logDenial({ operation: nameIn(AclOperation, operation), resource }, "denied access");
    return false;
  }

  mayOnCluster(operation: number): boolean {
    return this.may(operation, AclResourceType.CLUSTER, CLUSTER_RESOURCE);
  }

  /** As `may`, for when a denial refuses nothing that was asked for by name. It is not logged. */
  has(operation: number, resourceType: number, name: string): boolean {
    if (this.isSuperUser) return true;
    const standing = this.#currentStanding();
    return standing !== undefined && allowsOn(standing, { operation, resourceType }, name, this.#options.config);
  }

  hasOnCluster(operation: number): boolean {
    return this.has(operation, AclResourceType.CLUSTER, CLUSTER_RESOURCE);
  }

  hasOnSome(operation: number, resourceType: number): boolean {
    if (this.isSuperUser) return true;
    const standing = this.#currentStanding();
    return standing !== undefined && allowsOnSome(standing, { operation, resourceType }, this.#options.config);
  }

  logDenial(fields: Readonly<Record<string, string>>, message: string): void {
    this.#denials.add({ principal: this.#subject.principal, host: this.#subject.host, ...fields }, message);
  }

  #currentStanding(): Standing | undefined {
    const acls = this.#options.acls();
    if (acls !== this.#standing?.acls) this.#standing = acls && standingOf(acls, this.#subject);
    return this.#standing;
  }
}

function nameIn(codes: Readonly<Record<string, number>>, code: number): string {
  return Object.keys(codes).find((name) => codes[name] === code) ?? String(code);
}
