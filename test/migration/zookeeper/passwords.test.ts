import assert from "node:assert/strict";
import { Passwords } from "../../../migration/zookeeper/passwords.ts";
import { seededRandom } from "../../../src/base/random.ts";
import { Settings } from "../../../src/base/settings.ts";
import { fixtureTree } from "../../support/znodes.ts";

const passwordsOf = (properties) => new Passwords(new Settings(new Map(Object.entries(properties)), "the test"));
const stored = JSON.parse(String(fixtureTree("3.9.1").get("/config/brokers/1"))).config[
  "listener.name.client.ssl.key.password"
];

describe("encrypted broker passwords", () => {
  it("opens what Kafka wrote, with the secret, the old secret, or that broker's own", () => {
    for (const key of [
      "password.encoder.secret",
      "password.encoder.old.secret",
      "pontoon.broker.1.password.encoder.secret",
    ]) {
      const passwords = passwordsOf({ "password.encoder.secret": "another", [key]: "encoder-secret" });
      assert.equal(passwords.decrypt("1", stored), "dynamic-key-secret", key);
    }
  });

  it("opens nothing with a wrong secret or none, nor text that is damaged", () => {
    const right = passwordsOf({ "password.encoder.secret": "encoder-secret" });
    assert.equal(passwordsOf({}).decrypt("1", stored), undefined);
    assert.equal(
      passwordsOf({ "pontoon.broker.2.password.encoder.secret": "encoder-secret" }).decrypt("1", stored),
      undefined,
    );
    assert.equal(passwordsOf({ "password.encoder.secret": "wrong" }).decrypt("1", stored), undefined);
    for (const text of [
      "",
      "plain",
      stored.slice(0, -9),
      stored.replace("4096", "2000000000"),
      stored.replace(":18", ":17"),
    ]) {
      assert.equal(right.decrypt("1", text), undefined);
    }
  });

  it("encrypts only with the current secret", () => {
    assert.equal(passwordsOf({ "password.encoder.old.secret": "old" }).encrypt("1", "a", seededRandom(1)), undefined);
  });

  it("names a cipher that it lacks", () => {
    assert.throws(() => passwordsOf({ "password.encoder.cipher.algorithm": "DES/CBC/PKCS5Padding" }), {
      message: /password.encoder.cipher.algorithm/,
      fix: /AES\/GCM\/NoPadding/,
    });
  });
});
