// The gate of a controller: a certificate or a SCRAM user says who calls, and the cluster's ACLs what they may do.

import { X509Certificate } from "node:crypto";
import type { PeerCertificate } from "node:tls";
import type { Clock } from "../../base/clock.ts";
import type { Logger } from "../../base/logger.ts";
import type { AclTable } from "../../metadata/acls.ts";
import { ANONYMOUS, formatPrincipal, type Principal, userPrincipal } from "../../network/identity.ts";
import { AclOperation } from "../../protocol/messages/acls.ts";
import { Authorizer } from "../acls/authorizer.ts";
import type { AuthorizerConfig } from "../acls/config.ts";
import { DenialLog } from "../acls/denial-log.ts";
import type { Password } from "../sasl/mechanism.ts";
import { isSameSecret } from "../sasl/scram.ts";
import { AUTHENTICATION_KEY, type LoginMethod } from "./config.ts";
import type { Directory } from "./directory.ts";
import { type ClusterOperation, type Credentials, Forbidden, type Gate, type Identity, NotLoggedIn } from "./gate.ts";
import { basicLoginOf, Passwords } from "./passwords.ts";
import type { CallerTls } from "./tls.ts";

const OPERATIONS = { Describe: AclOperation.DESCRIBE, Alter: AclOperation.ALTER } as const;
const HOW_TO_LOG_IN: Readonly<Record<LoginMethod, string>> = {
  certificate: "a current certificate from an authority in the controllers' truststore (--tls-cert)",
  scram: "a SCRAM user and its password (--user)",
};

export interface AclGateOptions {
  readonly methods: readonly LoginMethod[];
  readonly tls: (() => CallerTls) | undefined;
  /** Accepted beside the users of the directory. */
  readonly ownLogins: (() => readonly Password[]) | undefined;
  readonly authorizer: AuthorizerConfig | undefined;
  /** Throws NOT_CONTROLLER on a standby. */
  readonly directory: () => Directory;
  readonly clock: Clock;
  readonly logger: Logger;
}

export class AclGate implements Gate {
  readonly #options: AclGateOptions;
  readonly #passwords: Passwords;
  readonly #failures: DenialLog;
  readonly #authorizer: Authorizer | undefined;
  #acls: AclTable | undefined;

  constructor(options: AclGateOptions) {
    const { authorizer: config, clock, logger } = options;
    this.#options = options;
    this.#passwords = new Passwords((user) => options.directory().credentialsOf(user));
    this.#failures = new DenialLog(clock, logger);
    this.#authorizer = config && new Authorizer({ config, acls: () => this.#acls, clock, logger });
  }

  async identify({ host, certificate, authorization }: Credentials): Promise<Identity> {
    const { methods, directory } = this.#options;
    directory();
    if (methods.length === 0) return { principal: ANONYMOUS, host };
    const byPassword = authorization !== undefined && methods.includes("scram");
    const principal = byPassword ? await this.#ownerOf(authorization) : this.#holderOf(certificate);
    if (principal) return { principal, host };
    // The name is left out, since people type passwords there by mistake.
    if (byPassword || certificate)
      this.#failures.add({ host, by: byPassword ? "password" : "certificate" }, "a login failed");
    throw new NotLoggedIn(
      (byPassword && "The user or the password is wrong.") ||
        (certificate && "No rule of ssl.principal.mapping.rules matches the certificate.") ||
        "The controller needs a login, and got none that it accepts.",
      `Give ${methods.map((method) => HOW_TO_LOG_IN[method]).join(", or ")}.`,
    );
  }

  async require(identity: Identity, operation: ClusterOperation): Promise<void> {
    const caller = this.#authorizer?.callerOf(identity);
    if (!caller || caller.isSuperUser) return;
    this.#acls = await this.#options.directory().acls();
    if (caller.mayOnCluster(OPERATIONS[operation])) return;
    throw new Forbidden(
      `${formatPrincipal(identity.principal)} may not ${operation} the cluster.`,
      this.#options.methods.length === 0
        ? `This port has no login, so every caller is anonymous. Set ${AUTHENTICATION_KEY} on the controllers.`
        : `Log in as one of super.users, or ask for an ACL that allows ${operation} on the cluster.`,
    );
  }

  async #ownerOf(authorization: string): Promise<Principal | undefined> {
    const login = basicLoginOf(authorization);
    if (!login) return undefined;
    const { user, password } = login;
    const isOwn = this.#options
      .ownLogins?.()
      .some((own) => own.username === user && isSameSecret(own.password, password));
    return isOwn || (await this.#passwords.isRight(user, password)) ? userPrincipal(user) : undefined;
  }

  #holderOf(certificate: PeerCertificate | undefined): Principal | undefined {
    return certificate && this.#options.tls?.().principalOf?.(new X509Certificate(certificate.raw));
  }
}
