import assert from "node:assert/strict";
import { once } from "node:events";
import { connect } from "node:net";
import { Authority, type Issued } from "../../migration/rehearsal/certificates.ts";
import { LOOPBACK } from "../../migration/rehearsal/ports.ts";
import { tcpDial } from "../../src/network/client.ts";
import { connectSecurely, NetworkError } from "../../src/network/connection.ts";
import { waitFor } from "../support/wait.ts";
import { SecuredListener, WhoAmI } from "./secured-listener.ts";

describe("a TLS listener", () => {
  let ours: Authority;
  let theirs: Authority;
  let broker: Issued;
  let app: Issued;
  let foreign: Issued;
  let listener: SecuredListener;

  const showing = ({ key, certificate }: Issued) => ({
    "ssl.keystore.key": key,
    "ssl.keystore.certificate.chain": certificate,
  });
  const trusting = ({ certificate }: { certificate: string }) => ({ "ssl.truststore.certificates": certificate });
  const start = (properties = {}) => listener.start("SSL", { ...showing(broker), ...trusting(ours), ...properties });
  const whoAmI = (properties = {}) => listener.whoAmI({ ...trusting(ours), ...properties });
  const logged = (pattern: RegExp) => waitFor(`${pattern}`, () => listener.logged.find((line) => pattern.test(line)));

  before(() => {
    [ours, theirs] = [new Authority("ours"), new Authority("theirs")];
    broker = ours.issue({ commonName: "broker", hosts: [LOOPBACK] });
    app = ours.issue({ commonName: "Orders", unit: "apps" });
    foreign = theirs.issue({ commonName: "Orders", unit: "apps", hosts: [LOOPBACK] });
  });
  beforeEach(() => {
    listener = new SecuredListener();
  });
  afterEach(() => listener.close());

  it("takes everyone for anonymous unless it asks for certificates", async () => {
    await start();
    assert.equal(await whoAmI(showing(app)), "User:ANONYMOUS");
  });

  it("names a client by its certificate, and refuses one with none or with a foreign one", async () => {
    await start({ "ssl.client.auth": "required" });
    assert.equal(await whoAmI(showing(app)), "User:CN=Orders,OU=apps");
    await assert.rejects(whoAmI(), NetworkError);
    await assert.rejects(whoAmI(showing(foreign)), NetworkError);
    await logged(/"listener":"SECURE".*the TLS handshake failed/);
  });

  it("lets a client do without a certificate that is only requested, but not show a foreign one", async () => {
    await start({ "ssl.client.auth": "requested" });
    assert.equal(await whoAmI(), "User:ANONYMOUS");
    assert.equal(await whoAmI(showing(app)), "User:CN=Orders,OU=apps");
    await assert.rejects(whoAmI(showing(foreign)), NetworkError);
    await logged(/its certificate is not trusted/);
  });

  it("still knows a client that resumes its session, as Java's do", async () => {
    await start({ "ssl.client.auth": "requested" });
    const address = { host: LOOPBACK, port: listener.port };
    const first = connectSecurely(address, { ca: ours.certificate, key: app.key, cert: app.certificate }).resume();
    const [session] = await once(first, "session");
    const resumed = tcpDial("test", () => ({ origin: "the test", tls: { ca: ours.certificate, session } }))(address);
    assert.equal((await resumed.call(WhoAmI, {})).principal, "User:CN=Orders,OU=apps");
  });

  it("maps names by its rules, and refuses a name that no rule matches", async () => {
    await start({ "ssl.client.auth": "required", "ssl.principal.mapping.rules": "RULE:^CN=(.*),OU=apps$/$1/L" });
    assert.equal(await whoAmI(showing(app)), "User:orders");
    await assert.rejects(whoAmI(showing(broker)), NetworkError);
  });

  it("trusts a certificate that is itself in the truststore, as Java does", async () => {
    await start({ "ssl.client.auth": "required", ...trusting(foreign) });
    assert.equal(await whoAmI(showing(foreign)), "User:CN=Orders,OU=apps");
  });

  it("is refused by a client that does not trust it, or that called another name", async () => {
    await start(showing(app));
    await assert.rejects(
      whoAmI(trusting(theirs)),
      /TLS failed for the listener SECURE in client.properties: .*certificate/,
    );
    await assert.rejects(whoAmI(), /127.0.0.1 is not in the cert's list/);
    assert.equal(await whoAmI({ "ssl.endpoint.identification.algorithm": "" }), "User:ANONYMOUS");
    await logged(/cannot log in to another node/);
  });

  it("drops a peer that does not finish its handshake in time, and keeps one that did", async () => {
    await start({ "pontoon.login.timeout.ms": "500" });
    const client = await listener.client(trusting(ours));
    await client.call(WhoAmI, {});
    await once(connect(listener.port, LOOPBACK).resume(), "close");
    assert.deepEqual(listener.logged.filter((line) => line.includes("no login within 500 ms")).length, 1);
    await client.call(WhoAmI, {});
  });

  it("takes up a changed keystore without dropping anyone, and keeps the old one while the new is broken", async () => {
    const path = listener.file("broker.p12", broker.toPkcs12("secret"));
    await listener.start("SSL", { "ssl.keystore.location": path, "ssl.keystore.password": "secret" });
    const early = await listener.client(trusting(ours));
    await early.call(WhoAmI, {});

    listener.file("broker.p12", "half written");
    assert.match(await logged(/cannot reload/), /SECURE.*broker\.p12/);
    await whoAmI();

    listener.file("broker.p12", foreign.toPkcs12("secret"));
    await logged(/reloaded security settings/);
    await whoAmI(trusting(theirs));
    await early.call(WhoAmI, {});
  });

  it("names its keystore when the certificate expires while it runs", async () => {
    await listener.start("SSL", {
      "ssl.keystore.location": listener.file("broker.pem", broker.key + broker.certificate),
    });
    listener.aheadMs = 365 * 86_400_000;
    await logged(/"listener":"SECURE".*broker\.pem expired on/);
  });

  it("takes up a broker's dynamic settings", async () => {
    await start({ "ssl.client.auth": "required" });
    const own = new Map([["listener.name.secure.ssl.truststore.certificates", theirs.certificate]]);
    listener.image = { ...listener.image, brokerConfigs: new Map([["1", own]]) };
    await logged(/reloaded security settings/);
    await whoAmI(showing(foreign));
    await assert.rejects(whoAmI(showing(app)), NetworkError);
  });
});
