// What an operator's files hold: keystores, JAAS text and properties.
import assert from "node:assert/strict";
import { createHash, X509Certificate } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { applyEdits, undoEdits } from "../../../migration/preflight/config-edits.ts";
import { Workspace } from "../../../migration/rehearsal/workspace.ts";
import { OperatorError } from "../../../src/base/errors.ts";
import { packagePath } from "../../../src/base/package.ts";
import { formatProperties, parseProperties, readPropertiesText } from "../../../src/base/properties.ts";
import type { Random } from "../../../src/base/random.ts";
import { Settings } from "../../../src/base/settings.ts";
import { brokerConfigOf } from "../../../src/node/broker-config.ts";
import { nodeConfigOf } from "../../../src/node/config.ts";
import { misspeltKeys } from "../../../src/node/misspelt-keys.ts";
import { formatLoginModule, JAAS_FILE_KEY, jaasEntryOf } from "../../../src/security/sasl/jaas.ts";
import { ScopedSettings } from "../../../src/security/scoped-settings.ts";
import { subjectNameOf } from "../../../src/security/tls/distinguished-name.ts";
import { loadKeyPair, loadTrusted } from "../../../src/security/tls/keystore.ts";
import { instanceOf, type Target, type Trial } from "../fuzz.ts";
import { mutateBytes, mutateText, oneIn, pick } from "../mutate.ts";

const settingsOf = (properties: object) => new Settings(new Map(Object.entries(properties)), "the fuzzer");

/** Each input is written to a file before it is run. */
function fileTarget(name: string, inputsPerSeed: number, next: (random: Random, file: string) => Trial): Target {
  return {
    name,
    inputsPerSeed,
    isRefusal: instanceOf(OperatorError),
    open() {
      const workspace = new Workspace();
      const file = workspace.path(name);
      return {
        next(random) {
          const trial = next(random, file);
          writeFileSync(file, trial.input);
          return trial;
        },
        close: () => workspace.close(),
      };
    },
  };
}

const STORES = ["ec.jks", "rsa.jks", "trust.jks", "ec.pem", "odd-name.pem", "ec.p12", "java8.p12", "trust.p12"];
const STORE_PASSWORD = "store-secret";
const JKS_DIGEST_BYTES = 20;

function mutateStore(random: Random, name: string, valid: Buffer) {
  // Nearly any change is refused, so some stay whole, to show that the passwords are right.
  if (oneIn(random, 4)) return valid;
  if (name.endsWith(".p12")) return mutateBytes(random, valid);
  if (name.endsWith(".jks")) {
    const body = mutateBytes(random, valid.subarray(0, -JKS_DIGEST_BYTES));
    const digest = createHash("sha1")
      .update(Buffer.from(STORE_PASSWORD, "utf16le").swap16())
      .update("Mighty Aphrodite");
    return Buffer.concat([body, digest.update(body).digest()]);
  }
  if (oneIn(random, 2)) return mutateText(random, valid.toString());
  const body = pick(random, valid.toString().match(/(?<=-----\n)[^-]{50,}/g));
  return valid.toString().replace(body, `${mutateBytes(random, Buffer.from(body, "base64")).toString("base64")}\n`);
}

export const keystores = fileTarget("keystores", 40, (random, file) => {
  const name = pick(random, STORES);
  const input = mutateStore(random, name, readFileSync(packagePath("test/fixtures/tls", name)));
  const kind = /trust|odd/.test(name) ? "truststore" : "keystore";
  const keys = {
    [`ssl.${kind}.location`]: file,
    [`ssl.${kind}.password`]: STORE_PASSWORD,
    "ssl.key.password": "key-secret",
  };
  const scope = new ScopedSettings(settingsOf(keys), "a listener", [""]);
  const run = async () => {
    if (kind === "keystore") return subjectNameOf((await loadKeyPair(scope, Date.now())).certificate);
    return (await loadTrusted(scope)).map((pem) => subjectNameOf(new X509Certificate(pem)));
  };
  return { what: name, input, run };
});

const MODULE = `org.example.Plain required username="admin" password='p\\"\\101' user_a=b;`;
const JAAS_FILE = `// Brokers.\nKafkaServer {\n  ${MODULE}\n};\n/* ZooKeeper. */\nClient { ${MODULE} ${MODULE} };\n`;

export const jaas = fileTarget("jaas", 300, (random, file) => {
  const isInline = oneIn(random, 2);
  const input = mutateText(random, isInline ? MODULE : JAAS_FILE);
  const modulesOf = (properties: object) =>
    jaasEntryOf(settingsOf(properties), "inline", ["KafkaServer"])?.modules ?? [];
  const run = () => {
    for (const module of modulesOf(isInline ? { inline: input } : { [JAAS_FILE_KEY]: file }).slice(0, 3)) {
      assert.doesNotThrow(() => assert.deepEqual(modulesOf({ inline: formatLoginModule(module) }), [module]));
    }
  };
  return { what: isInline ? "a key's text" : "a file", input, run };
});

const NODE_FILES = ["fresh/broker-1", "fresh/controller-1", "migration/controller-1", "bridge-release/broker-4"];

/** The configs are only read: no node is started on one. */
export const properties = fileTarget("properties", 200, (random, file) => {
  const name = pick(random, NODE_FILES);
  const input = mutateText(random, readFileSync(packagePath("deploy", `${name}.properties`), "latin1"));
  const run = () => {
    const text = readPropertiesText(file);
    const parsed = parseProperties(text);
    assert.deepEqual(parseProperties(formatProperties(parsed)), parsed);
    const edited = applyEdits(text, new Map([["node.id", "77"]]));
    assert.deepEqual(parseProperties(edited), new Map(parsed).set("node.id", "77"));
    assert.deepEqual(parseProperties(undoEdits(edited, [])), parsed);
    const settings = new Settings(new Map(parsed).set("log.dirs", file), file);
    misspeltKeys(settings);
    return name.includes("broker") ? brokerConfigOf(settings, { isCombined: false }) : nodeConfigOf(settings);
  };
  return { what: name, input, run };
});
