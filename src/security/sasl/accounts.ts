// Who can log in by SCRAM: the users and the delegation tokens in the metadata log.
import type { Clock } from "../../base/clock.ts";
import type { Random } from "../../base/random.ts";
import type { Access, ScramCredential } from "../../metadata/access.ts";
import { userPrincipal } from "../../network/identity.ts";
import { ScramMechanism } from "../../protocol/messages/scram-credentials.ts";
import { hasExpired, principalFields, tokenHmac } from "../tokens.ts";
import type { Password } from "./mechanism.ts";
import { deriveScramCredential, MIN_SCRAM_ITERATIONS, type ScramName } from "./scram.ts";
import type { ScramAccounts } from "./scram-exchange.ts";

const SALT_BYTES = 24;

export interface AccountSources {
  readonly access: () => Access;
  /** Without it, no token can be used. */
  readonly tokenSecret: string | undefined;
  /**
   * Accepted beside whatever the log says of that user. Controllers must log in to each other before they can read
   * their log: at the first start, before the import, and after the password has been changed.
   */
  readonly ownLogin?: Password;
  readonly clock: Clock;
  readonly random: Random;
}

export function scramAccounts({ access, tokenSecret, ownLogin, clock, random }: AccountSources): ScramAccounts {
  const ownSalting = { salt: random.bytes(SALT_BYTES), iterations: MIN_SCRAM_ITERATIONS };
  const derive = (mechanism: ScramName, password: string, like?: ScramCredential): Promise<ScramCredential> =>
    deriveScramCredential(mechanism, password, like ?? ownSalting);
  return {
    async user(mechanism, name) {
      const logged = access().credentials.get(name)?.get(ScramMechanism[mechanism]);
      const own = name === ownLogin?.username ? await derive(mechanism, ownLogin.password, logged) : undefined;
      const [first, ...others] = [logged, own].filter((credential) => credential !== undefined);
      return first && { principal: userPrincipal(name), credentials: [first, ...others] };
    },
    async token(mechanism, tokenId) {
      const token = access().tokens.get(tokenId);
      if (!token || tokenSecret === undefined || hasExpired(token, clock.wallMs())) return undefined;
      const name = principalFields(token.owner).principalName;
      return {
        principal: { ...userPrincipal(name), tokenAuthenticated: true },
        expiresAtMs: Number(token.expirationTimestamp),
        credentials: [await derive(mechanism, tokenHmac(tokenSecret, tokenId).toString("base64"))],
      };
    },
  };
}
