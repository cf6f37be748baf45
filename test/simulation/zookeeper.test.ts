import assert from "node:assert/strict";
import { setImmediate } from "node:timers/promises";
import type { Operation, Znode } from "../../migration/zookeeper/zookeeper.ts";
import type { Random } from "../../src/base/random.ts";
import { seededRandom } from "../../src/base/random.ts";
import { describeWithKafka } from "../support/kafka.ts";
import { plantTree, sessionsPerTest } from "../support/znodes.ts";
import { ZnodeTree } from "./znode-tree.ts";

const STEPS = 600;
const PATHS = ["/a", "/b", "/a/x", "/a/y", "/b/x", "/a/x/z"];
/** Kafka gives no ephemeral znode a child, and never numbers one. */
const EPHEMERAL_PATHS = ["/e", "/a/e", "/b/e"];
const ALL_PATHS = [...PATHS, ...EPHEMERAL_PATHS, "/a/n0000000002"];

function anyOperation(random: Random): Operation {
  const pick = <T>(choices: T[]) => choices[random.below(choices.length)];
  const [path, version, data] = [pick(ALL_PATHS), pick([-1, -1, 0, 0, 1, 2]), random.bytes(random.below(3))];
  return pick<Operation>([
    { type: "create", path: pick(PATHS), data },
    { type: "create", path: pick(PATHS) },
    { type: "create", path: pick(EPHEMERAL_PATHS), data, mode: "ephemeral" },
    { type: "create", path: random.below(10) ? "/b/x" : "/a/n", mode: random.below(5) ? undefined : "sequential" },
    { type: "set", path, data, version },
    { type: "check", path, version },
    { type: "delete", path, version },
    { type: "delete", path, version: -1 },
  ]);
}

/** The two number their transactions differently, so only the order of zxids is compared. */
function comparable(znodes: (Znode | undefined)[]) {
  const zxids = znodes.flatMap((znode) => (znode ? [znode.createdZxid, znode.modifiedZxid] : []));
  const rankOf = (zxid: bigint) => zxids.filter((other) => other < zxid).length;
  return znodes.map(
    (one) =>
      one && [one.data, one.version, one.ephemeral, one.childCount, rankOf(one.createdZxid), rankOf(one.modifiedZxid)],
  );
}

describeWithKafka("the model of ZooKeeper", (kafka) => {
  const open = sessionsPerTest();

  it("gives the results, versions and watch events that ZooKeeper gives", async () => {
    const connect = await plantTree((await kafka.zookeeper()).address);
    const random = seededRandom(1);
    const model = new ZnodeTree(() => 0);
    const reader = await open(connect);
    let writer = { real: await open(connect), id: 1n };
    const fired = { real: [], model: [] };
    const watchers = new Map<string, () => void>();
    const watcher = (side: string, subject: string) => {
      if (!watchers.has(side + subject)) watchers.set(side + subject, () => fired[side].push(subject));
      return watchers.get(side + subject);
    };
    const outcomes = new Set<string>();

    for (let step = 0; step < STEPS; step++) {
      const path = ALL_PATHS[random.below(ALL_PATHS.length)];
      if (random.below(2)) {
        const [found, modelled] = [
          await reader.children(path, watcher("real", `children of ${path}`)),
          model.children(path, watcher("model", `children of ${path}`)),
        ];
        assert.deepEqual(modelled?.sort(), found?.sort(), `the children of ${path} at step ${step}`);
      } else {
        await reader.get(path, watcher("real", path));
        model.get(path, watcher("model", path));
      }

      if (random.below(60) === 0) {
        await writer.real.close();
        model.endSession(writer.id);
        writer = { real: await open(connect), id: writer.id + 1n };
      } else {
        const operations = Array.from({ length: 1 + random.below(3) }, () => anyOperation(random));
        const result = await writer.real.multi(operations);
        assert.deepEqual(model.multi(operations, writer.id), result, `the write at step ${step}`);
        outcomes.add(result.ok ? "ok" : result.conflict);
      }

      // A watch's event comes before the reply to any later read, and is passed on a turn later.
      const znodes = await reader.getMany(ALL_PATHS);
      await setImmediate();
      assert.deepEqual(comparable(ALL_PATHS.map((path) => model.get(path))), comparable(znodes), `after step ${step}`);
      assert.deepEqual(fired.model.splice(0).sort(), fired.real.splice(0).sort(), `the watches at step ${step}`);
    }
    assert.deepEqual([...outcomes].sort(), ["BAD_VERSION", "NODE_EXISTS", "NOT_EMPTY", "NO_NODE", "ok"]);
  });
});
