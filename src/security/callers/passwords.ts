// Checks the password of HTTP Basic against a user's SCRAM credentials.
import { Lane } from "../../base/concurrency.ts";
import { OperatorError } from "../../base/errors.ts";
import { isScramPassword, MIN_SCRAM_ITERATIONS } from "../sasl/scram.ts";
import type { Credential } from "./directory.ts";

/** Hashing shares its threads with the disk, so one password is checked at a time, and only this many wait. */
export const MAX_WAITING = 200;

/** Makes a user that does not exist take about as long to refuse as one that does. */
const DECOY: Credential = {
  mechanism: "SCRAM-SHA-256",
  salt: Buffer.alloc(24),
  iterations: MIN_SCRAM_ITERATIONS,
  storedKey: Buffer.alloc(0),
  serverKey: Buffer.alloc(0),
};

/** A colon in the user's name is written %3A, and a percent sign before such a code as %25. */
export function basicLoginOf(authorization: string): { user: string; password: string } | undefined {
  const [, encoded = ""] = /^Basic +(\S+)$/i.exec(authorization) ?? [];
  const [, user, password = ""] = /^([^:]+):(.*)$/s.exec(Buffer.from(encoded, "base64").toString()) ?? [];
  return user === undefined ? undefined : { user: user.replace(/%(3A|25)/g, decodeURIComponent), password };
}

export class Passwords {
  readonly #credentialsOf: (user: string) => Promise<Credential[]>;
  readonly #lane = new Lane();
  #waiting = 0;

  constructor(credentialsOf: (user: string) => Promise<Credential[]>) {
    this.#credentialsOf = credentialsOf;
  }

  async isRight(user: string, password: string): Promise<boolean> {
    if (this.#waiting >= MAX_WAITING) {
      throw new OperatorError("Too many logins are waiting to be checked.", "Try again in a moment.");
    }
    this.#waiting++;
    try {
      return await this.#lane.run(() => this.#check(user, password));
    } finally {
      this.#waiting--;
    }
  }

  async #check(user: string, password: string): Promise<boolean> {
    const usable = (await this.#credentialsOf(user)).filter(({ iterations }) => iterations >= MIN_SCRAM_ITERATIONS);
    for (const credential of usable.length > 0 ? usable : [DECOY]) {
      if (await isScramPassword(credential.mechanism, credential, password)) return true;
    }
    return false;
  }
}
