// The messages of SCRAM (RFC 5802), without channel binding, and with Kafka's extension for delegation tokens.
import type { Random } from "../../base/random.ts";
import type { ScramCredential } from "../../metadata/access.ts";
import { type ClientMechanism, type Identity, LoginRefused, type Password, type ServerMechanism } from "./mechanism.ts";
import {
  clientProof,
  isClientProof,
  isSameSecret,
  MIN_SCRAM_ITERATIONS,
  type ScramName,
  saltPassword,
  scramKeysOf,
  serverSignature,
} from "./scram.ts";

export interface ScramAccount extends Identity {
  /** Any of them will do. They have the same salt and iterations. */
  readonly credentials: readonly [ScramCredential, ...ScramCredential[]];
}

export interface ScramAccounts {
  user(mechanism: ScramName, name: string): Promise<ScramAccount | undefined>;
  token(mechanism: ScramName, tokenId: string): Promise<ScramAccount | undefined>;
}

const NONCE_BYTES = 24;
/** A server that asks for more could keep this node busy. Kafka stores no more than 16,384. */
const MAX_ITERATIONS = 1_000_000;

const CLIENT_FIRST = /^n,(?:a=([^,]+))?,(n=([^,]+),r=([^,]+)((?:,[A-Za-z]+=[^,]+)*))$/;
const SERVER_FIRST = /^r=([^,]+),s=([^,]*),i=(\d+)/;
const CLIENT_FINAL = /^(c=[^,]*,r=([^,]+)(?:,[A-Za-z]+=[^,]+)*?),p=([^,]+)$/;

export function scramServer(mechanism: ScramName, accounts: ScramAccounts, random: Random): ServerMechanism {
  return async function* (first) {
    const [, actAs, bare, escapedName, clientNonce, extensions = ""] = CLIENT_FIRST.exec(first.toString()) ?? [];
    if (!bare || !escapedName || !clientNonce) throw new LoginRefused("its first message is malformed");
    const name = escapedName.replace(/=2C|=3D/g, (escaped) => (escaped === "=2C" ? "," : "="));
    const isToken = /,tokenauth=true(,|$)/i.test(extensions);
    const account = await (isToken ? accounts.token(mechanism, name) : accounts.user(mechanism, name));
    if (!account) throw new LoginRefused(isToken ? "the token is unknown or has expired" : "there is no such user");
    const who = isToken ? `a token of ${account.principal.name}` : name;
    if (actAs && actAs !== escapedName) throw new LoginRefused(`${who} asked to act as another user`);
    const [{ salt, iterations }] = account.credentials;
    if (iterations < MIN_SCRAM_ITERATIONS) throw new LoginRefused(`the credential of ${who} has too few iterations`);

    const nonce = clientNonce + random.bytes(NONCE_BYTES).toString("base64url");
    const challenge = `r=${nonce},s=${salt.toString("base64")},i=${iterations}`;
    const [, withoutProof, echoed, proof] = CLIENT_FINAL.exec((yield Buffer.from(challenge)).toString()) ?? [];
    // librdkafka before 2.6.1 puts its own nonce in front a second time.
    if (!proof || (echoed !== nonce && echoed !== clientNonce + nonce)) {
      throw new LoginRefused("its last message is malformed, or has another nonce");
    }
    const transcript = `${bare},${challenge},${withoutProof}`;
    const proven = account.credentials.find(({ storedKey }) =>
      isClientProof(mechanism, storedKey, transcript, Buffer.from(proof, "base64")),
    );
    if (!proven) throw new LoginRefused(`wrong password for ${who}`);
    const last = Buffer.from(`v=${serverSignature(mechanism, proven.serverKey, transcript).toString("base64")}`);
    return { principal: account.principal, expiresAtMs: account.expiresAtMs, last };
  };
}

export function scramClient(
  mechanism: ScramName,
  { username, password, isToken = false }: Password & { readonly isToken?: boolean },
  random: Random,
): ClientMechanism {
  const escapedName = username.replaceAll("=", "=3D").replaceAll(",", "=2C");
  return async (exchange) => {
    const ownNonce = random.bytes(NONCE_BYTES).toString("base64url");
    const bare = `n=${escapedName},r=${ownNonce}${isToken ? ",tokenauth=true" : ""}`;
    const challenge = await exchange(`n,,${bare}`);
    const [, nonce = "", salt = "", count] = SERVER_FIRST.exec(challenge) ?? [];
    const iterations = Number(count);
    if (!nonce.startsWith(ownNonce) || !(iterations >= MIN_SCRAM_ITERATIONS && iterations <= MAX_ITERATIONS)) {
      throw new LoginRefused("the server's challenge is malformed");
    }
    const salted = await saltPassword(mechanism, password, { salt: Buffer.from(salt, "base64"), iterations });
    const withoutProof = `c=biws,r=${nonce}`;
    const transcript = `${bare},${challenge},${withoutProof}`;
    const last = await exchange(`${withoutProof},p=${clientProof(mechanism, salted, transcript).toString("base64")}`);
    const signature = serverSignature(mechanism, scramKeysOf(mechanism, salted).serverKey, transcript);
    if (!isSameSecret(last.split(",")[0] ?? "", `v=${signature.toString("base64")}`)) {
      throw new LoginRefused("the server could not prove that it knows this user");
    }
  };
}
