import assert from "node:assert/strict";
import { X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { OperatorError } from "../../src/base/errors.ts";
import { Settings } from "../../src/base/settings.ts";
import { ScopedSettings } from "../../src/security/scoped-settings.ts";
import { subjectNameOf } from "../../src/security/tls/distinguished-name.ts";
import { parseMappingRules } from "../../src/security/tls/principal-mapping.ts";
import { loadTls } from "../../src/security/tls/tls-options.ts";

const fixture = (name: string) => fileURLToPath(new URL(`../fixtures/tls/${name}`, import.meta.url));
const AUTHORITY = new X509Certificate(readFileSync(fixture("ca.pem")));
const NOW_MS = Date.parse(AUTHORITY.validFrom) + 86_400_000;

function load(properties: Record<string, string>, wallMs = NOW_MS) {
  const settings = new Settings(new Map(Object.entries(properties)), "server.properties");
  return loadTls(ScopedSettings.ofListener(settings, "SECURE"), wallMs);
}

const keystore = (name: string) => ({
  "ssl.keystore.location": fixture(name),
  "ssl.keystore.password": "store-secret",
  ...(!name.endsWith(".p12") && { "ssl.key.password": "key-secret" }),
});

describe("keystores", () => {
  for (const name of ["rsa.jks", "ec.jks", "rsa.p12", "ec.p12", "java8.p12", "ec.pem"]) {
    it(`opens ${name}, with its chain`, async () => {
      const { keyPair } = await load(keystore(name));
      assert.equal(keyPair?.certificate.subject, name.startsWith("ec") ? "CN=ec" : "CN=rsa");
      assert.ok(keyPair.certificate.verify(AUTHORITY.publicKey));
      assert.equal(keyPair.chain, `${keyPair.certificate}${AUTHORITY}`);
    });
  }

  for (const name of ["trust.jks", "trust.p12", "ca.pem"]) {
    it(`opens the truststore ${name}`, async () => {
      const { trusted } = await load({
        "ssl.truststore.location": fixture(name),
        "ssl.truststore.password": "store-secret",
      });
      assert.deepEqual(trusted, [String(AUTHORITY)]);
    });
  }

  it("does not trust the issuer of a key that is in the truststore, as Java does not", async () => {
    for (const name of ["rsa.jks", "java8.p12"]) {
      const { trusted } = await load({
        "ssl.truststore.location": fixture(name),
        "ssl.truststore.password": "store-secret",
      });
      assert.deepEqual(
        trusted?.map((pem) => new X509Certificate(pem).subject),
        ["CN=rsa"],
      );
    }
  });

  it("reads PEM text that has lost its line breaks, and prefers the listener's own keys", async () => {
    const text = readFileSync(fixture("ec.pem"), "utf8").replaceAll("\n", " ");
    const split = text.indexOf("-----BEGIN CERTIFICATE");
    const { keyPair } = await load({
      "ssl.key.password": "another",
      "listener.name.secure.ssl.key.password": "key-secret",
      "listener.name.secure.ssl.keystore.key": text.slice(0, split),
      "listener.name.secure.ssl.keystore.certificate.chain": text.slice(split),
    });
    assert.equal(keyPair?.certificate.subject, "CN=ec");
  });

  it("takes a password from one of Kafka's config providers", async () => {
    process.env["PONTOON_TEST_PASSWORD"] = "store-secret";
    const { keyPair } = await load({
      ...keystore("rsa.jks"),
      "config.providers": "env",
      "config.providers.env.class": "org.apache.kafka.common.config.provider.EnvVarConfigProvider",
      "ssl.keystore.password": `\${env:PONTOON_TEST_PASSWORD}`,
    }).finally(() => delete process.env["PONTOON_TEST_PASSWORD"]);
    assert.ok(keyPair);
  });

  const faults: [string, Record<string, string>, RegExp, number?][] = [
    ["rsa.jks", { "ssl.keystore.password": "wrong-secret" }, /ssl.keystore.password does not open/],
    ["rsa.jks", { "ssl.key.password": "wrong-secret" }, /ssl.key.password does not open/],
    ["java8.p12", { "ssl.keystore.password": "wrong-secret" }, /ssl.keystore.password does not open/],
    ["ec.pem", { "ssl.key.password": "wrong-secret" }, /ssl.key.password does not open/],
    ["missing.jks", {}, /there is no such file/],
    ["odd-name.txt", {}, /not PEM, PKCS#12 or JKS/],
    ["ca.pem", {}, /has no private key/],
    ["ec.jks", {}, /expired on 21/, Date.UTC(2300, 0)],
    ["ec.jks", {}, /is not valid before/, 0],
  ];
  for (const [name, change, cause, wallMs] of faults) {
    it(`names the listener and the file, and no secret: ${name}, ${cause.source}`, async () => {
      await assert.rejects(load({ ...keystore(name), ...change }, wallMs), (error) => {
        assert.ok(error instanceof OperatorError);
        assert.match(error.message, cause);
        assert.match(error.message, /the listener SECURE of server.properties/);
        assert.ok(error.message.includes(fixture(name)));
        assert.doesNotMatch(error.message + error.fix, /-secret/);
        return true;
      });
    });
  }

  it("allows only the protocol versions and suites that are listed", async () => {
    const suites = "TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384,TLS_RSA_WITH_AES_128_CBC_SHA,TLS_UNHEARD_OF";
    const { options } = await load({ "ssl.cipher.suites": suites });
    assert.deepEqual([options.ciphers, options.maxVersion], ["ECDHE-RSA-AES256-GCM-SHA384:AES128-SHA", "TLSv1.2"]);
    assert.equal((await load({ "ssl.enabled.protocols": "TLSv1.3" })).options.minVersion, "TLSv1.3");
    await assert.rejects(load({ "ssl.enabled.protocols": "TLSv1.1" }), /leave nothing that Pontoon speaks/);
  });
});

describe("a certificate's principal", () => {
  it("is spelt as Java spells it", () => {
    const certificate = new X509Certificate(readFileSync(fixture("odd-name.pem")));
    assert.equal(subjectNameOf(certificate), readFileSync(fixture("odd-name.txt"), "utf8"));
  });

  const cases: [string, string, string | undefined][] = [
    ["DEFAULT", "CN=a,O=b", "CN=a,O=b"],
    ["RULE:^CN=(.*?),OU=Apps.*$/$1/L, DEFAULT", "CN=Orders,OU=Apps,O=b", "orders"],
    ["RULE:^CN=(.*?),OU=Apps.*$/$1/L, DEFAULT", "CN=Orders,OU=Staff", "CN=Orders,OU=Staff"],
    ["RULE:^CN=(.*?),OU=Apps$/$1/", "CN=Orders,OU=Staff", undefined],
    ["RULE:^CN=(\\w{1,3}),O=(.*)$/$1@$2/U,RULE:.*/x/", "CN=a,O=b", "A@B"],
    [`RULE:(?i)^cn=([^,]*)\\/(?<role>.*)$/$10\\/$4\${role}/`, "CN=a/b", "a0/$4b"],
    ["RULE:.*/x/", "CN=a", "xx"],
  ];
  for (const [rules, name, mapped] of cases) {
    it(`maps ${name} by ${rules}`, () => {
      const map = parseMappingRules(rules);
      assert.ok(map);
      assert.equal(map(name), mapped);
    });
  }

  it("refuses rules that are malformed, or that JavaScript would read otherwise than Java", () => {
    for (const rules of ["RULE:^CN=(.*)$/$1", "default", "RULE:(/x/", "RULE:\\p{Alpha}+/x/", "RULE:[a-z&&[^b]]/x/"]) {
      assert.equal(parseMappingRules(rules), undefined, rules);
    }
  });
});
