import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { type AddressInfo, connect } from "node:net";
import { text } from "node:stream/consumers";
import { pathToFileURL } from "node:url";
import { exportJWK, generateKeyPair, type JWTPayload, SignJWT, UnsecuredJWT } from "jose";
import { LOOPBACK } from "../../migration/rehearsal/ports.ts";
import { systemRandom } from "../../src/base/random.ts";
import { MAX_STRANGERS } from "../../src/network/admission.ts";
import { tcpDial } from "../../src/network/client.ts";
import { NetworkError } from "../../src/network/connection.ts";
import { ErrorCode } from "../../src/protocol/error-codes.ts";
import { SaslAuthenticate, SaslHandshake } from "../../src/protocol/messages/sasl.ts";
import { ScramMechanism } from "../../src/protocol/messages/scram-credentials.ts";
import { LOGIN_MODULES } from "../../src/security/listener-settings.ts";
import { formatLoginModule, jaasKeyOf } from "../../src/security/sasl/jaas.ts";
import { deriveScramCredential, SCRAM_NAMES, type ScramName } from "../../src/security/sasl/scram.ts";
import { scramClient } from "../../src/security/sasl/scram-exchange.ts";
import { tokenHmac } from "../../src/security/tokens.ts";
import { RawPeers } from "../support/raw-peers.ts";
import { waitFor } from "../support/wait.ts";
import { SecuredListener, WhoAmI } from "./secured-listener.ts";

function login(mechanism: string, options: Record<string, string>) {
  const module = { className: LOGIN_MODULES.get(mechanism) ?? "", options: new Map(Object.entries(options)) };
  return {
    "sasl.enabled.mechanisms": mechanism,
    "sasl.mechanism.inter.broker.protocol": mechanism,
    [jaasKeyOf("SECURE", mechanism)]: formatLoginModule(module),
  };
}

describe("a SASL listener", () => {
  const PLAIN_USERS = login("PLAIN", { user_alice: 'a "secret"\\', user_bob: "b-secret" });
  let listener: SecuredListener;
  let cleanUps: (() => unknown)[];

  const start = (properties: Record<string, string>) => listener.start("SASL_PLAINTEXT", properties);
  const logged = (pattern: RegExp) => waitFor(`${pattern}`, () => listener.logged.find((line) => pattern.test(line)));

  function stranger() {
    const client = tcpDial("stranger")({ host: LOOPBACK, port: listener.port });
    cleanUps.push(() => client.close());
    return client;
  }

  async function logInPlainly(client: ReturnType<typeof stranger>, message: string) {
    await client.call(SaslHandshake, { mechanism: "PLAIN" });
    return client.call(SaslAuthenticate, { authBytes: Buffer.from(message) });
  }

  async function addUser(mechanism: ScramName, name: string, password: string) {
    const credential = await deriveScramCredential(mechanism, password, { salt: Buffer.from(name), iterations: 4096 });
    const { access } = listener.image;
    const credentials = access.credentials.set(name, new Map([[ScramMechanism[mechanism], credential]]));
    listener.image = { ...listener.image, access: { ...access, credentials } };
  }

  beforeEach(() => {
    listener = new SecuredListener();
    cleanUps = [];
  });
  afterEach(async () => {
    for (const cleanUp of cleanUps) await cleanUp();
    await listener.close();
    assert.doesNotMatch(listener.logged.join(), /secret/);
  });

  it("takes PLAIN logins, and names the listener and the file of a wrong password", async () => {
    await start(PLAIN_USERS);
    assert.equal(await listener.whoAmI(login("PLAIN", { username: "alice", password: 'a "secret"\\' })), "User:alice");
    await assert.rejects(
      listener.whoAmI(login("PLAIN", { username: "alice", password: "b-secret" })),
      /the login of the listener SECURE in client.properties failed: Authentication failed/,
    );
    await logged(/"listener":"SECURE".*wrong password for alice/);
    for (const message of ["\0carol\0", "\0carol\0b-secret", "alice\0bob\0b-secret"]) {
      assert.equal((await logInPlainly(stranger(), message)).errorCode, ErrorCode.SASL_AUTHENTICATION_FAILED);
    }
  });

  it("reads a JAAS file, where the listener's own section comes first", async () => {
    const module = LOGIN_MODULES.get("PLAIN");
    const path = listener.file(
      "jaas.conf",
      `// Shared.\nKafkaServer { ${module} required user_alice="a-secret"; };
       /* Own. */ secure.KafkaServer {\n ${module} REQUIRED\n user_bob=b-secret;\n};`,
    );
    await start({ "sasl.enabled.mechanisms": "PLAIN", "pontoon.jaas.file": path });
    assert.equal(await listener.whoAmI(login("PLAIN", { username: "bob", password: "b-secret" })), "User:bob");
    await assert.rejects(listener.whoAmI(login("PLAIN", { username: "alice", password: "a-secret" })), NetworkError);
  });

  const refusedAtStart: [string, Record<string, string>, RegExp][] = [
    ["Kerberos, which is the default", {}, /SECURE of server.properties uses Kerberos/],
    [
      "a custom class",
      { ...PLAIN_USERS, "listener.name.secure.plain.sasl.server.callback.handler.class": "a.Ldap" },
      /a\.Ldap/,
    ],
    ["no JAAS entry", { "sasl.enabled.mechanisms": "PLAIN" }, /no JAAS entry with .*PlainLoginModule/],
    [
      "broken JAAS text",
      { ...PLAIN_USERS, [jaasKeyOf("SECURE", "PLAIN")]: 'a required b="secret' },
      /^(?!.*secret).*line 1 lacks/,
    ],
    ["unsigned tokens", login("OAUTHBEARER", {}), /needs sasl.oauthbearer.jwks.endpoint.url/],
  ];
  for (const [what, properties, message] of refusedAtStart) {
    it(`does not start with ${what}`, () => assert.rejects(start(properties), { name: "OperatorError", message }));
  }

  it("serves nothing but ApiVersions before a login", async () => {
    await start(PLAIN_USERS);
    assert.ok((await stranger().versions()).has(SaslAuthenticate.key));
    await assert.rejects(stranger().call(WhoAmI, {}), /closed the connection/);
    const halfway = stranger();
    await halfway.call(SaslHandshake, { mechanism: "PLAIN" });
    await assert.rejects(halfway.call(WhoAmI, {}), /closed the connection/);
    const early = await stranger().call(SaslAuthenticate, { authBytes: Buffer.from("\0bob\0b-secret") });
    assert.equal(early.errorCode, ErrorCode.ILLEGAL_SASL_STATE);
    const other = await stranger().call(SaslHandshake, { mechanism: "GSSAPI" });
    assert.deepEqual(other, { errorCode: ErrorCode.UNSUPPORTED_SASL_MECHANISM, mechanisms: ["PLAIN"] });
  });

  it("gives a stranger only a small buffer and a short time", async () => {
    await start({ ...PLAIN_USERS, "pontoon.login.timeout.ms": "1100" });
    const known = await listener.client(login("PLAIN", { username: "bob", password: "b-secret" }));
    await known.call(WhoAmI, { padding: Buffer.alloc(1 << 20) });
    const idle = once(connect(listener.port, LOOPBACK).resume(), "close");
    const greedy = connect(listener.port, LOOPBACK).resume();
    greedy.write(Buffer.from([0, 1, 0, 1]));
    await Promise.all([once(greedy, "close"), idle]);
    await logged(/claims 65537 bytes, and the limit is 65536/);
    await known.call(WhoAmI, {});
  });

  it("closes the stranger that has waited longest when too many wait, and nobody who has logged in", async () => {
    await start({ ...PLAIN_USERS, "pontoon.login.timeout.ms": "600000" });
    const peers = new RawPeers();
    cleanUps.push(() => peers.close());
    const known = stranger();
    await logInPlainly(known, "\0bob\0b-secret");
    const [oldest, next] = [await peers.connect(listener.port), await peers.connect(listener.port)];
    for (let count = 2; count < MAX_STRANGERS; count++) assert.ok(await peers.isAdmitted(listener.port));
    assert.equal(await peers.isServed(oldest), true);

    assert.equal(await peers.isAdmitted(listener.port), true);
    await waitFor("the oldest to be closed", () => oldest.closed);
    await logged(/too many connections are waiting to log in/);
    assert.equal(await peers.isServed(next), true);
    assert.equal((await known.call(WhoAmI, {})).principal, "User:bob");
  });

  it("takes bare messages after version 0 of the handshake", async () => {
    await start({ "sasl.enabled.mechanisms": "SCRAM-SHA-256" });
    await addUser("SCRAM-SHA-256", "alice", "a-secret");
    const client = stranger();
    await client.call(SaslHandshake, { mechanism: "SCRAM-SHA-256" }, { version: 0 });
    const scram = scramClient("SCRAM-SHA-256", { username: "alice", password: "a-secret" }, systemRandom);
    await scram(async (message) => (await client.relay(Buffer.from(message))).toString());
    assert.equal((await client.call(WhoAmI, {})).principal, "User:alice");
  });

  for (const mechanism of SCRAM_NAMES) {
    it(`takes ${mechanism} logins of the users in the log`, async () => {
      await start(login(mechanism, { username: "broker", password: "own-secret" }));
      const whoAmI = (username: string, password: string) => listener.whoAmI(login(mechanism, { username, password }));
      await assert.rejects(whoAmI("CN=a,O=b", "a-secret"), NetworkError);
      await addUser(mechanism, "CN=a,O=b", "a-secret");
      assert.equal(await whoAmI("CN=a,O=b", "a-secret"), "User:CN=a,O=b");
      await assert.rejects(whoAmI("CN=a,O=b", "b-secret"), NetworkError);
      await assert.rejects(whoAmI("broker", "own-secret"), NetworkError);
    });
  }

  it("also takes the node's own login if it is a controller's, whatever the log says", async () => {
    const as = (password: string) => login("SCRAM-SHA-512", { username: "broker", password });
    await listener.start("SASL_PLAINTEXT", as("own-secret"), "SECURE");
    assert.equal(await listener.whoAmI(as("own-secret")), "User:broker");
    await addUser("SCRAM-SHA-512", "broker", "logged-secret");
    for (const password of ["own-secret", "logged-secret"]) await listener.whoAmI(as(password));
    await assert.rejects(listener.whoAmI(as("third-secret")), NetworkError);
  });

  it("takes a delegation token for its owner, until it expires", async () => {
    await start({ "sasl.enabled.mechanisms": "SCRAM-SHA-256", "delegation.token.secret.key": "token-secret" });
    const expiringIn = (ms: number) => {
      const token = { tokenId: "id", owner: "User:alice", expirationTimestamp: BigInt(Date.now() + ms) };
      const { access } = listener.image;
      listener.image = { ...listener.image, access: { ...access, tokens: access.tokens.set("id", token) } };
    };
    const password = tokenHmac("token-secret", "id").toString("base64");
    const whoAmI = (tokenauth = "true") =>
      listener.whoAmI(login("SCRAM-SHA-256", { username: "id", password, tokenauth }));
    expiringIn(60_000);
    assert.equal(await whoAmI(), "User:alice by token");
    await assert.rejects(whoAmI("false"), NetworkError);
    expiringIn(-1);
    await assert.rejects(whoAmI(), NetworkError);
  });

  it("ends a session that is not renewed, and lets nobody change name by renewing", async () => {
    await start({ ...PLAIN_USERS, "listener.name.secure.plain.connections.max.reauth.ms": "60000" });
    const [renewing, lazy, changing] = [stranger(), stranger(), stranger()];
    for (const client of [renewing, lazy, changing]) {
      assert.equal((await logInPlainly(client, "\0bob\0b-secret")).sessionLifetimeMs, 60_000n);
    }
    listener.aheadMs = 60_000;
    await logInPlainly(renewing, "\0bob\0b-secret");
    assert.equal((await renewing.call(WhoAmI, {})).principal, "User:bob");
    await assert.rejects(lazy.call(WhoAmI, {}), /closed the connection/);
    const changed = await logInPlainly(changing, '\0alice\0a "secret"\\');
    assert.equal(changed.errorCode, ErrorCode.SASL_AUTHENTICATION_FAILED);
  });

  it("is logged in to again by a node's client, which then notices a changed password", async () => {
    await start({ "sasl.enabled.mechanisms": "SCRAM-SHA-256", "connections.max.reauth.ms": "1000" });
    await addUser("SCRAM-SHA-256", "alice", "a-secret");
    const client = await listener.client(login("SCRAM-SHA-256", { username: "alice", password: "a-secret" }));
    await client.call(WhoAmI, {});
    await addUser("SCRAM-SHA-256", "alice", "b-secret");
    const outcome = () => client.call(WhoAmI, {}).then(() => "", String);
    await waitFor("a renewal to fail", async () => /the login of .* failed/.test(await outcome()));
  });

  describe("with OAUTHBEARER", () => {
    let keys: Record<"ours" | "theirs", Awaited<ReturnType<typeof generateKeyPair>>>;
    let keySet: string;
    const EXPECTING = { "sasl.oauthbearer.expected.audience": "kafka", "sasl.oauthbearer.expected.issuer": "idp" };

    function claims(changes: JWTPayload = {}) {
      const now = Math.floor(Date.now() / 1000);
      return { sub: "alice", aud: "kafka", iss: "idp", iat: now, exp: now + 600, ...changes };
    }
    const sign = (payload: JWTPayload, by = keys.ours) =>
      new SignJWT(payload).setProtectedHeader({ alg: "ES256", kid: "1" }).sign(by.privateKey);
    const urlOf = (name: string, content: string) => pathToFileURL(listener.file(name, content)).href;
    const whoAmI = (token: string) =>
      listener.whoAmI({ ...login("OAUTHBEARER", {}), "sasl.oauthbearer.token.endpoint.url": urlOf("token", token) });
    const startWith = (url: string, properties = {}) =>
      start({ "sasl.enabled.mechanisms": "OAUTHBEARER", "sasl.oauthbearer.jwks.endpoint.url": url, ...properties });

    before(async () => {
      keys = { ours: await generateKeyPair("ES256"), theirs: await generateKeyPair("ES256") };
      keySet = JSON.stringify({ keys: [{ ...(await exportJWK(keys.ours.publicKey)), kid: "1" }] });
    });

    it("takes only a current token that its provider signed for it", async () => {
      await startWith(urlOf("jwks.json", keySet), EXPECTING);
      assert.equal(await whoAmI(await sign(claims())), "User:alice");
      const faults = [{ exp: 1 }, { exp: undefined }, { aud: "other" }, { iss: "other" }, { sub: undefined }];
      const tokens = await Promise.all([...faults.map((fault) => sign(claims(fault))), sign(claims(), keys.theirs)]);
      for (const token of [...tokens, new UnsecuredJWT(claims()).encode()]) {
        await assert.rejects(whoAmI(token), /Authentication failed/);
      }
    });

    it("refuses a token with an audience when it expects none", async () => {
      await startWith(urlOf("jwks.json", keySet));
      await whoAmI(await sign(claims({ aud: undefined })));
      await assert.rejects(whoAmI(await sign(claims())), /Authentication failed/);
    });

    it("gets keys, and a node's own token, from the provider", async () => {
      const provider = createServer(async (request, response) => {
        const isKnown = request.headers.authorization === `Basic ${btoa("broker:client-secret")}`;
        const isGrant = (await text(request)) === "grant_type=client_credentials&scope=kafka";
        const token = isKnown && isGrant ? await sign(claims({ sub: "broker" })) : undefined;
        response
          .setHeader("connection", "close")
          .end(request.url === "/keys" ? keySet : JSON.stringify({ access_token: token }));
      });
      await once(provider.listen(0, LOOPBACK), "listening");
      cleanUps.push(() => provider.close());
      const origin = `http://${LOOPBACK}:${(provider.address() as AddressInfo).port}`;
      await startWith(`${origin}/keys`, EXPECTING);
      const as = (clientSecret: string) =>
        listener.whoAmI({
          ...login("OAUTHBEARER", { clientId: "broker", clientSecret, scope: "kafka" }),
          "sasl.oauthbearer.token.endpoint.url": `${origin}/token`,
        });
      assert.equal(await as("client-secret"), "User:broker");
      await assert.rejects(as("wrong-secret"), /gave no token/);
    });
  });
});
