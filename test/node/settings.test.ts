import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { bridgeConfigOf } from "../../migration/phases/config.ts";
import { packagePath } from "../../src/base/package.ts";
import { Settings } from "../../src/base/settings.ts";
import { feedConfigOf } from "../../src/feed/config.ts";
import { nodeConfigOf } from "../../src/node/config.ts";
import { misspeltKeys } from "../../src/node/misspelt-keys.ts";
import {
  CONTROLLER_SETTINGS,
  declares,
  EVERY_NODE_SETTINGS,
  MIGRATION_SETTINGS,
} from "../../src/node/node-settings.ts";

const DECLARED = { ...EVERY_NODE_SETTINGS, ...CONTROLLER_SETTINGS, ...MIGRATION_SETTINGS };
const settingsOf = (properties) => new Settings(new Map(Object.entries(properties)), "the test");

describe("a node's declared settings", () => {
  it("include every key of Pontoon's own that the source names", () => {
    const sources = ["src", "migration"].flatMap((folder) =>
      readdirSync(packagePath(folder), { recursive: true })
        .filter((file) => file.endsWith(".ts"))
        .map((file) => readFileSync(packagePath(folder, file), "utf8")),
    );
    const keys = sources.flatMap((text) => text.match(/(?<=")pontoon(\.[a-z]+){2,}(?=")/g) ?? []);
    assert.ok(keys.length > 20);
    assert.deepEqual(
      keys.filter((key) => !declares(DECLARED, key)),
      [],
    );
  });

  it("state the defaults that a controller reads", () => {
    const settings = settingsOf({
      "node.id": "1",
      "controller.quorum.voters": "1@127.0.0.1:9093",
      "metadata.log.dir": "data",
      "zookeeper.connect": "127.0.0.1:2181",
      "pontoon.gateway.listeners": "PLAINTEXT://127.0.0.1:9096",
      "pontoon.feed.redis.url": "redis://127.0.0.1",
    });
    const read = new Map();
    settings.parsed = (key, wanted, parse, fallback) => {
      read.set(key, fallback);
      return Settings.prototype.parsed.call(settings, key, wanted, parse, fallback);
    };
    bridgeConfigOf(nodeConfigOf(settings));
    feedConfigOf(settings);
    const stated = [...read].filter(([key]) => /^`[^`]+`$/.test(DECLARED[key]?.[0] ?? ""));
    assert.ok(stated.length > 10);
    for (const [key, fallback] of stated) assert.equal(DECLARED[key][0], `\`${fallback}\``, key);
  });
});

describe("a mistyped key", () => {
  it("is paired with the right one, while Kafka's other keys pass", () => {
    const file = {
      "log.retenton.ms": "1",
      PONTOON_HTTP_LISTENER: "x",
      "pontoon.nonsense": "x",
      "pontoon.control.ssl.keystore.type": "PEM",
      "num.io.threads": "8",
      "log.retention.ms": "1",
    };
    assert.deepEqual(misspeltKeys(settingsOf(file)), [
      { key: "log.retenton.ms", didYouMean: "log.retention.ms" },
      { key: "PONTOON_HTTP_LISTENER", didYouMean: "pontoon.http.listener" },
      { key: "pontoon.nonsense", didYouMean: undefined },
    ]);
  });

  it("is named when the right one is missing", () => {
    assert.throws(() => nodeConfigOf(settingsOf({ "node.id": "1", "controller.qourum.voters": "1@a:1" })), {
      message: "the test has no controller.quorum.voters, though it has controller.qourum.voters.",
    });
  });
});
