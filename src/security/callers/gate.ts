// How people and tools are told apart and judged, on the ports that do not speak Kafka's protocol.
import type { PeerCertificate } from "node:tls";
import { OperatorError } from "../../base/errors.ts";
import type { Principal } from "../../network/identity.ts";

export interface Identity {
  readonly principal: Principal;
  readonly host: string;
}

/** What came with one request. */
export interface Credentials {
  readonly host: string;
  /** Only one that the truststore vouches for. */
  readonly certificate: PeerCertificate | undefined;
  /** The HTTP header of that name. */
  readonly authorization: string | undefined;
}

export type ClusterOperation = "Describe" | "Alter";

export interface Gate {
  /** Rejects with NotLoggedIn. A standby, which may not know a new user yet, rejects with NOT_CONTROLLER. */
  identify(credentials: Credentials): Promise<Identity>;
  /** Rejects with Forbidden unless the ACLs let the caller do this to the cluster. */
  require(caller: Identity, operation: ClusterOperation): Promise<void>;
}

export class NotLoggedIn extends OperatorError {}

export class Forbidden extends OperatorError {
  constructor(message: string, fix: string) {
    super(message, fix, "refused");
  }
}
