import assert from "node:assert/strict";
import { systemClock } from "../../src/base/clock.ts";
import type { QuotaEntity } from "../../src/metadata/access.ts";
import { quotaRecord } from "../../src/metadata/access-records.ts";
import { EMPTY_IMAGE } from "../../src/metadata/image.ts";
import { replay } from "../../src/metadata/replay.ts";
import { connectionThrottle } from "../../src/security/quotas/connections.ts";
import { Meters, RateMeter, TokenBucket } from "../../src/security/quotas/meters.ts";
import { limitOf } from "../../src/security/quotas/precedence.ts";

const WINDOWS = { count: 11, sizeMs: 1000 };
const KEY = "producer_byte_rate";

function quotasOf(key: string, entries: (readonly [QuotaEntity, number])[]) {
  const records = entries.map(([entity, value]) => quotaRecord(entity, key, value));
  return replay(EMPTY_IMAGE, records, 1n).image.access.quotas;
}

describe("the quota that a client is under", () => {
  const ranked: QuotaEntity[] = [
    { user: "u", clientId: "c" },
    { user: "u", clientId: null },
    { user: "u" },
    { user: null, clientId: "c" },
    { user: null, clientId: null },
    { user: null },
    { clientId: "c" },
    { clientId: null },
  ];

  it("is the most specific that sets the key", () => {
    for (let first = 0; first <= ranked.length; first++) {
      const quotas = quotasOf(KEY, ranked.map((entity, rank) => [entity, rank + 1] as const).slice(first));
      assert.equal(limitOf(quotas, KEY, "u", "c")?.bound, first < ranked.length ? first + 1 : undefined);
      assert.equal(limitOf(quotas, "consumer_byte_rate", "u", "c"), undefined);
    }
  });

  it("is shared by a user's clients, or by a client id's users, unless it names both", () => {
    const meters = (entity: QuotaEntity) => {
      const clients = [
        ["u", "c"],
        ["u", "d"],
        ["v", "c"],
      ];
      const keys = clients.map(
        ([user, clientId]) => limitOf(quotasOf(KEY, [[entity, 1]]), KEY, user, clientId).meterKey,
      );
      return keys.map((key) => keys.indexOf(key));
    };
    assert.deepEqual(meters({ user: null }), [0, 0, 2]);
    assert.deepEqual(meters({ clientId: null }), [0, 1, 0]);
    assert.deepEqual(meters({ user: null, clientId: null }), [0, 1, 2]);
  });
});

describe("meters", () => {
  it("forget the one that was used longest ago, when clients make up more ids than there is room for", () => {
    const meters = new Meters(() => new RateMeter(WINDOWS));
    const [busy, idle] = [meters.of("busy"), meters.of("idle")];
    for (let index = 0; index < 50_000; index++) meters.of(index % 1000 === 0 ? "busy" : `${index}`);
    for (let index = 0; index < 100; index++) meters.of(`${"x".repeat(300)}${index}`);
    assert.equal(meters.of("busy"), busy);
    assert.notEqual(meters.of("idle"), idle);
  });

  it("let one burst of mutations through, and then wait until it is paid for", () => {
    const bucket = new TokenBucket(WINDOWS);
    bucket.take(85, 5, 0);
    assert.deepEqual(
      [0, 4_000, 6_000].map((nowMs) => bucket.throttleMs(5, nowMs)),
      [6_000, 2_000, 0],
    );
  });
});

describe("the quota on new connections", () => {
  it("turns away those over an address's own rate or the default, and does not count them", () => {
    let nowMs = 0;
    const quotas = quotasOf("connection_creation_rate", [
      [{ ip: null }, 1],
      [{ ip: "10.0.0.1" }, 2],
    ]);
    const throttle = connectionThrottle({
      quotas: () => quotas,
      windows: WINDOWS,
      clock: { ...systemClock, nowMs: () => nowMs },
    });
    const admitted = (host: string) =>
      Array.from({ length: 100 }, () => throttle(host)).filter((ms) => ms === 0).length;
    assert.deepEqual(["::ffff:10.0.0.1", "10.0.0.2", "10.0.0.3"].map(admitted), [20, 10, 10]);
    assert.equal(throttle("10.0.0.2"), 1000);
    nowMs = 11_000;
    assert.equal(admitted("10.0.0.2"), 10);
  });
});
