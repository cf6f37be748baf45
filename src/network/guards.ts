// What the two ends of a secured connection need from src/security.
import type { X509Certificate } from "node:crypto";
import type { ConnectionOptions, TlsOptions } from "node:tls";
import type { Api } from "../protocol/message.ts";
import type { Decoded, Draft, Shape } from "../protocol/schema.ts";
import type { Principal, SecurityProtocol } from "./identity.ts";
import type { Frame } from "./reply.ts";

/** How a listener admits connections. A reload makes a new one, and leaves those already admitted alone. */
export interface ListenerGuard {
  readonly protocol: SecurityProtocol;
  /** For TLS and SASL together. */
  readonly loginTimeoutMs: number;
  readonly tls?: {
    readonly options: TlsOptions;
    /** Of its own certificate, since the Unix epoch. */
    readonly expiresAtMs: number;
    /** Undefined refuses the holder. */
    principalOf(certificate: X509Certificate): Principal | undefined;
  };
  readonly sasl?: {
    /** The largest frame that is taken before a login. */
    readonly maxFrameBytes: number;
    startLogin(): ServerLogin;
  };
}

/** The SASL side of one accepted connection, for all its life. */
export interface ServerLogin {
  /** Undefined until the first login has succeeded. It never changes after that. */
  readonly principal: Principal | undefined;
  /** Sees every frame first. Undefined lets the frame be dispatched. */
  intercept(frame: Buffer): Promise<LoginReply> | undefined;
}

export interface LoginReply {
  readonly frame: Frame;
  /** For the log. The connection ends once the frame is sent. */
  readonly refusal?: string;
}

/** How a node proves itself to one kind of listener. */
export interface ClientGuard {
  /** For messages, such as "the listener INTERNAL of server.properties". */
  readonly origin: string;
  readonly tls?: ConnectionOptions;
  /** Gives how long the login lasts, or 0 for no limit. Rejects with the reason if it is refused. */
  logIn?(call: PlainCall): Promise<number>;
  /** A failure that trying again is unlikely to mend. Callers do try again, and may say nothing. */
  onRefused?(problem: string): void;
}

export type PlainCall = <Request extends Shape, Response extends Shape>(
  api: Api<Request, Response>,
  request: NoInfer<Draft<Request>>,
  version: number,
) => Promise<Decoded<Response>>;
