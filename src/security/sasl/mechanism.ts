import type { Principal } from "../../network/identity.ts";

/** A login has failed. The message is for this node's log: it has no secret, and the other side is told less. */
export class LoginRefused extends Error {
  override readonly name = "LoginRefused";
}

export interface Identity {
  readonly principal: Principal;
  /** Since the Unix epoch. The session ends with the credential. */
  readonly expiresAtMs?: number;
}

/** One login, as the server sees it. It yields each challenge and is given the answer, and throws LoginRefused. */
export type ServerMechanism = (first: Buffer) => AsyncGenerator<Buffer, Identity & { readonly last?: Buffer }, Buffer>;

/** One login, as the client sees it. `exchange` sends a message and gives the server's. */
export type ClientMechanism = (exchange: (message: string) => Promise<string>) => Promise<void>;

export interface Password {
  readonly username: string;
  readonly password: string;
}
