import assert from "node:assert/strict";
import { EventEmitter } from "node:events";
import { AdminClient, type MetadataUpdate } from "../../api/index.ts";
import { History } from "../../src/control/services/history.ts";
import { MAX_WATCHERS } from "../../src/control/services/watch.ts";
import { NO_PLUGIN } from "../../src/controller/plugin.ts";
import { Delta } from "../../src/metadata/delta.ts";
import { all, controlOf } from "../support/control.ts";
import { PontoonCluster } from "../support/pontoon-cluster.ts";
import { waitFor } from "../support/wait.ts";

/** Applies updates as the proto file says a reader must. */
class Copy {
  readonly topics = new Map<string, { id: string; configs: unknown; partitions: unknown[] }>();
  readonly seen: MetadataUpdate[] = [];
  readonly #updates: AsyncGenerator<MetadataUpdate>;

  constructor(updates: AsyncGenerator<MetadataUpdate>) {
    this.#updates = updates;
  }

  async until(isReached: (update: MetadataUpdate) => unknown = () => true) {
    for (;;) {
      const { value: update } = await this.#updates.next();
      this.seen.push(update);
      if (update.reset) this.topics.clear();
      for (const name of update.removedTopics) this.topics.delete(name);
      for (const { name, id, configs } of update.topics) {
        const old = this.topics.get(name);
        this.topics.set(name, { id, configs, partitions: old?.id === id ? old.partitions : [] });
      }
      for (const each of update.partitions) this.topics.get(each.topic).partitions[each.partition] = each;
      if (update.offset !== undefined && isReached(update)) return update;
    }
  }

  close() {
    return this.#updates.return(undefined);
  }
}

describe("WatchMetadata", () => {
  let cluster: PontoonCluster;
  let admin: AdminClient;
  const copies: Copy[] = [];
  before(async () => {
    cluster = await PontoonCluster.start({ controllers: 3 });
    admin = new AdminClient(controlOf(cluster));
  });
  afterEach(() => Promise.all(copies.splice(0).map((copy) => copy.close())));
  after(() => cluster?.close());

  const watch = (options = {}) =>
    copies[copies.push(new Copy(admin.watchMetadata({ timeoutMs: 15_000, ...options }))) - 1];
  const create = (name, partitions = 1, configs = {}) => admin.createTopics([{ name, partitions, configs }]);

  it("keeps a reader's copy equal to the cluster, in messages of bounded size, through a failover", async () => {
    await create("large", 1_500);
    await create("doomed");
    await create("reborn", 3);
    const copy = watch();
    await copy.until();
    assert.deepEqual(
      copy.seen.map(({ reset, offset }) => [reset, offset !== undefined]),
      [
        [true, false],
        [false, true],
      ],
    );

    await admin.deleteTopics(["doomed", "reborn", "large"]);
    await create("reborn", 2, { "retention.ms": "9" });
    await cluster.activeController().restart();
    await admin.addPartitions("reborn", 4);
    await create("last");
    await copy.until(() => copy.topics.has("last"));
    assert.deepEqual([...copy.topics.values()].flatMap(({ partitions }) => partitions).length, 5);
    assert.deepEqual(copy.topics.get("reborn").partitions, await all(admin.listPartitions({ topic: "reborn" })));
    assert.deepEqual(copy.topics.get("reborn").configs, [{ key: "retention.ms", value: "9" }]);
    assert.equal(copy.seen.filter(({ reset }) => reset).length, 1);
  });

  it("resumes from an offset with only what has changed, and no broker's secret", async () => {
    const { offset, logId } = await watch().until();
    await admin.alterConfigs({ broker: 1 }, { set: { "listener.name.other.ssl.key.password": "hunter2" } });
    await create("later");
    const update = await watch({ offset, logId }).until();
    assert.deepEqual([update.reset, update.topics.map(({ name }) => name)], [false, ["later"]]);
    assert.doesNotMatch(JSON.stringify([update, await watch().until()]), /hunter2/);
  });

  it("says so when the offset is too old, or of another log", async () => {
    await assert.rejects(watch({ offset: "999999" }).until(), /not of this quorum's log/);
    await assert.rejects(watch({ offset: "1", logId: "other" }).until(), /not of this quorum's log/);
    const { controller } = cluster.activeController().controllerNode;
    // As after loading a snapshot.
    controller.events.emit("released", controller.ledger.released, undefined);
    await assert.rejects(watch({ offset: "1" }).until(), { message: /too old/, fix: /without an offset/ });
  });

  it("sends nothing that is committed but not yet released", async () => {
    const copy = watch();
    await copy.until();
    const leadership = cluster.activeController().controllerNode.controller.active();
    Object.assign(leadership.context, { plugin: { ...NO_PLUGIN, holdsRelease: () => true } });
    const created = create("held");
    await waitFor("the commit", () => leadership.ledger.committed.topics.has("held"));
    const fresh = watch();
    await fresh.until();
    assert.deepEqual([fresh.topics.has("held"), await all(admin.listTopics({ contains: "held" }))], [false, []]);
    Object.assign(leadership.context, { plugin: NO_PLUGIN });
    leadership.release(leadership.ledger.committed.endOffset);
    await Promise.all([created, copy.until(() => copy.topics.has("held"))]);
  });

  it("turns away a watcher past the limit, and admits one when another leaves", async () => {
    // The server may not yet have heard that an earlier test's watchers left.
    const admitted = () => waitFor("a free place", () => watch().until());
    for (let count = 0; count < MAX_WATCHERS; count++) await admitted();
    const last = copies.at(-1);
    await assert.rejects(watch().until(), { message: /32 callers already watch the metadata/, fix: /Stop some/ });
    await last.close();
    await admitted();
  });
});

describe("the history that watches resume from", () => {
  it("forgets its oldest changes when there are too many, or they touch too many keys", () => {
    const events = new EventEmitter();
    const history = new History({ ledger: { released: { endOffset: 0n } }, events });
    const release = (endOffset: number, partitions: number) => {
      const delta = new Delta();
      for (let index = 0; index < partitions; index++) delta.topic(`t${endOffset}`).partitions.add(index);
      events.emit("released", { endOffset: BigInt(endOffset) }, delta);
    };
    for (let offset = 1; offset <= 10_001; offset++) release(offset, 1);
    assert.deepEqual([history.since(0n), history.since(1n).topics.size], [undefined, 10_000]);
    assert.deepEqual([...history.since(9_999n).topics.keys()], ["t10000", "t10001"]);
    release(10_002, 200_000);
    assert.deepEqual([history.since(10_001n), history.since(10_002n).topics.size], [undefined, 0]);
  });
});
