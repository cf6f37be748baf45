// Logins by each mechanism, with one message of the exchange changed: the client's, its frame, or the server's.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { exportJWK, generateKeyPair, SignJWT } from "jose";
import { Workspace } from "../../../migration/rehearsal/workspace.ts";
import { systemClock } from "../../../src/base/clock.ts";
import { seededRandom } from "../../../src/base/random.ts";
import { Settings } from "../../../src/base/settings.ts";
import { userPrincipal } from "../../../src/network/identity.ts";
import { wholeFrame } from "../../../src/network/reply.ts";
import { writeRequestHeader } from "../../../src/protocol/headers.ts";
import { SaslAuthenticate, SaslHandshake } from "../../../src/protocol/messages/sasl.ts";
import { DecodeError } from "../../../src/protocol/reader.ts";
import { Writer } from "../../../src/protocol/writer.ts";
import { LoginRefused } from "../../../src/security/sasl/mechanism.ts";
import { oauthServer } from "../../../src/security/sasl/oauth.ts";
import { plainClient, plainServer } from "../../../src/security/sasl/plain.ts";
import { deriveScramCredential } from "../../../src/security/sasl/scram.ts";
import { scramClient, scramServer } from "../../../src/security/sasl/scram-exchange.ts";
import { SaslLogin } from "../../../src/security/sasl/server-login.ts";
import { ScopedSettings } from "../../../src/security/scoped-settings.ts";
import { instanceOf, type Target } from "../fuzz.ts";
import { mutateBytes, mutateText, oneIn, pick } from "../mutate.ts";

const ALICE = { username: "alice", password: "a-secret" };
const SCRAM = "SCRAM-SHA-256";

async function mechanismsIn(workspace: Workspace) {
  const random = seededRandom(1);
  const credential = await deriveScramCredential(SCRAM, ALICE.password, { salt: random.bytes(16), iterations: 4096 });
  const account = { principal: userPrincipal("alice"), credentials: [credential] };
  const accounts = { user: async (_, name) => (name === "alice" ? account : undefined), token: async () => undefined };
  const { publicKey, privateKey } = await generateKeyPair("ES256");
  const keysFile = workspace.path("keys.json");
  writeFileSync(keysFile, JSON.stringify({ keys: [await exportJWK(publicKey)] }));
  const settings = new Settings(new Map([["sasl.oauthbearer.jwks.endpoint.url", pathToFileURL(keysFile).href]]), "f");
  const claims = new SignJWT({ sub: "alice" }).setIssuedAt().setExpirationTime("1h");
  const token = await claims.setProtectedHeader({ alg: "ES256" }).sign(privateKey);
  return [
    { name: "PLAIN", serve: plainServer(new Map([["user_alice", ALICE.password]])), logIn: plainClient(ALICE) },
    { name: SCRAM, serve: scramServer(SCRAM, accounts, random), logIn: scramClient(SCRAM, ALICE, random) },
    {
      name: "OAUTHBEARER",
      serve: await oauthServer(new ScopedSettings(settings, "a listener", [""]), systemClock),
      logIn: async (exchange) => (await exchange(`n,,\x01auth=Bearer ${token}\x01\x01`)) && exchange("\x01"),
    },
  ];
}

function frameOf(api, request: object) {
  const writer = new Writer();
  writeRequestHeader(writer, api, { apiVersion: 1, correlationId: 1, clientId: "fuzz" });
  api.request.write(writer, request, 1);
  return writer.finish();
}

export const logins: Target = {
  name: "logins",
  inputsPerSeed: 200,
  isRefusal: instanceOf(LoginRefused, DecodeError),
  async open() {
    const workspace = new Workspace();
    const all = await mechanismsIn(workspace);
    const mechanisms = new Map(all.map(({ name, serve }) => [name, { serve, maxSessionMs: 0 }]));
    return {
      next(outer) {
        const { name, logIn } = pick(outer, all);
        const seed = outer.below(2 ** 31);
        const run = async () => {
          const random = seededRandom(seed);
          const sometimes = (mutate, value) => (oneIn(random, 4) ? mutate(random, value) : value);
          const login = new SaslLogin({ mechanisms, refusalDelayMs: 0, clock: systemClock });
          const call = async (api, request: object) => {
            const frame = frameOf(api, request);
            const reply = await login.intercept(oneIn(random, 8) ? mutateBytes(random, frame) : frame);
            if (!reply || reply.refusal !== undefined) throw new LoginRefused("by the server");
            return (await wholeFrame(reply.frame)).subarray(4);
          };
          await call(SaslHandshake, { mechanism: name });
          await logIn(async (message: string) => {
            const body = await call(SaslAuthenticate, { authBytes: Buffer.from(sometimes(mutateText, message)) });
            return sometimes(mutateText, SaslAuthenticate.response.decode(body, 1).authBytes.toString());
          }).finally(() => assert.equal(login.principal?.name ?? "alice", "alice"));
        };
        return { what: name, input: `exchange ${seed}`, run };
      },
      close: () => workspace.close(),
    };
  },
};
