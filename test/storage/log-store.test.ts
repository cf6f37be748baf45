import assert from "node:assert/strict";
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ErrorCode } from "../../src/protocol/error-codes.ts";
import type { DataLog } from "../../src/storage/data-log.ts";
import type { LogDirectoryStatus } from "../../src/storage/log-store.ts";
import { batchOf } from "../support/batches.ts";
import { waitFor } from "../support/wait.ts";
import {
  FIRST_SEGMENT,
  findByTimestamp,
  findMaxTimestamp,
  ManualClock,
  ORDERS,
  TOPIC_ID,
  useStores,
  valuesOf,
  WatchedDisk,
} from "./test-store.ts";

const OTHER_ID = "YW5vdGhlci10b3BpYy1pZA";
const STORAGE_ERROR = { code: ErrorCode.KAFKA_STORAGE_ERROR };
const HEX = "0123456789abcdef0123456789abcdef";

const write = (log: DataLog, value = "first") => log.appendAsLeader(batchOf([{ value }]), 0);
const foldersIn = (path: string) =>
  readdirSync(path, { withFileTypes: true }).flatMap((entry) => (entry.isDirectory() ? [entry.name] : []));

function setAsideIn(path: string) {
  const folder = foldersIn(path).find((name) => /^__pontoon_set_aside_[0-9a-f]{32}-0$/.test(name));
  return folder ? foldersIn(join(path, folder)).map((name) => join(path, folder, name)) : [];
}

describe("the log store", () => {
  const stores = useStores();

  async function stoppedWithOrders() {
    const path = stores.newPath();
    const store = stores.open(path);
    write(store.log(ORDERS));
    await store.close();
    return path;
  }

  describe("at start", () => {
    it("gives new directories equal files of version 0, and ids that last", async () => {
      const paths = [stores.newPath(), stores.newPath()];
      const store = stores.open(paths);
      for (const path of paths) {
        const expected = "version=0\ncluster.id=test-cluster\nbroker.id=1\n";
        assert.equal(readFileSync(join(path, "meta.properties"), "latin1"), expected);
      }
      const { directories } = store;
      await store.close(42n);
      assert.match(readFileSync(join(paths[0], ".kafka_cleanshutdown"), "latin1"), /"brokerEpoch":42/);
      const reopened = stores.open(paths, { mayReturnToZooKeeper: false });
      assert.notEqual(directories[0].id, directories[1].id);
      assert.deepEqual(reopened.directories, directories);
    });

    it("takes the id in meta.properties if there is one", () => {
      const path = stores.newPath();
      const [{ id }] = stores.open(path, { mayReturnToZooKeeper: false }).directories;
      assert.ok(readFileSync(join(path, "meta.properties"), "latin1").includes(`directory.id=${id}`));
    });

    it("refuses another's directory, or one in use, and makes no new one", async () => {
      const [fresh, path] = [stores.newPath(), await stoppedWithOrders()];
      assert.throws(() => stores.open([fresh, path], { nodeId: 2 }), /belongs to another node/);
      assert.throws(() => stores.open([path, path]), /twice/);
      assert.ok(existsSync(join(path, ".kafka_cleanshutdown")));
      stores.open(path);
      assert.throws(() => stores.open([fresh, path]), /in use by another process/);
      assert.ok(!existsSync(fresh));
    });

    it("refuses a partition that is in two directories, and a malformed checkpoint", async () => {
      const paths = [await stoppedWithOrders(), await stoppedWithOrders()];
      assert.throws(() => stores.open(paths), /Both .* hold orders-0/);
      writeFileSync(join(paths[0], "log-start-offset-checkpoint"), "0\n2\norders 0 1\n");
      assert.throws(() => stores.open(paths[0]), /log-start-offset-checkpoint is malformed/);
    });

    it("reads little after a clean stop, however much is stored", async () => {
      const path = stores.newPath();
      const store = stores.open(path);
      for (let count = 0; count < 2000; count++) write(store.log(ORDERS), "x".repeat(2000));
      await store.close();
      const watched = new WatchedDisk();
      const log = stores.open(path, { disk: watched.disk }).log(ORDERS);
      assert.ok(watched.readBytes < 500);
      assert.equal(log.endOffset, 2000n);
      assert.ok(watched.readBytes < 20_000);
    });

    it("adopts by name a directory that has no topic id", async () => {
      const path = await stoppedWithOrders();
      const file = join(path, "orders-0", "partition.metadata");
      rmSync(file);
      assert.deepEqual(valuesOf(stores.open(path).log(ORDERS)), ["first"]);
      assert.equal(readFileSync(file, "latin1"), `version: 0\ntopic_id: ${TOPIC_ID}`);
    });

    for (const [what, topicId] of [
      ["another topic's", OTHER_ID],
      ["an unassigned", undefined],
    ]) {
      it(`sets aside ${what} partition, whole`, async () => {
        const path = await stoppedWithOrders();
        const bytes = readFileSync(join(path, FIRST_SEGMENT));
        const store = stores.open(path, { assignedTopicId: () => topicId });
        assert.equal(store.log({ ...ORDERS, topicId: OTHER_ID }).endOffset, 0n);
        await store.close();
        stores.open(path, { assignedTopicId: () => undefined });
        assert.deepEqual(readFileSync(join(setAsideIn(path)[0], "00000000000000000000.log")), bytes);
        assert.equal(foldersIn(path).length, 1);
      });
    }

    it("removes what Kafka was deleting, and leaves its strays and the metadata log", async () => {
      const path = await stoppedWithOrders();
      const kept = ["__cluster_metadata-0", "lost+found", `old-0.${HEX}-stray`, "orders-0"];
      for (const name of [...kept, `gone-0.${HEX}-delete`]) mkdirSync(join(path, name), { recursive: true });
      stores.open(path, { assignedTopicId: (name) => (name === "orders" ? TOPIC_ID : undefined) });
      await waitFor("the removal", () => foldersIn(path).length === kept.length);
      assert.deepEqual(foldersIn(path).sort(), kept);
    });

    it("sets aside a copy that Kafka was making, unless the original is gone", async () => {
      const path = await stoppedWithOrders();
      const future = join(path, `orders-0.${HEX}-future`);
      cpSync(join(path, "orders-0"), future, { recursive: true });
      await stores.open(path).close();
      assert.equal(setAsideIn(path).length, 1);
      renameSync(join(path, "orders-0"), future);
      assert.deepEqual(valuesOf(stores.open(path).log(ORDERS)), ["first"]);
    });
  });

  describe("while serving", () => {
    it("makes no directory for a partition that is only read", () => {
      const path = stores.newPath();
      const log = stores.open(path).log(ORDERS);
      log.truncateTo(0n);
      log.restartAt(0n);
      log.raiseStartOffset(0n);
      log.appendAsFollower(Buffer.alloc(0), 0);
      const answers = [valuesOf(log), findMaxTimestamp(log), findByTimestamp(log, 0n), log.abortedTransactions(0n, 9n)];
      assert.deepEqual(answers, [[], undefined, undefined, []]);
      assert.deepEqual(foldersIn(path), []);
    });

    it("bounds its open files, closes idle ones, and has no timer for a partition", async () => {
      const [watched, clock] = [new WatchedDisk(), new ManualClock()];
      const store = stores.open(stores.newPath(), { disk: watched.disk, clock, maxOpenFiles: 5, maxOpenLogs: 10 });
      const timerCount = clock.timers.size;
      const logs = Array.from({ length: 30 }, (_, index) => store.log({ ...ORDERS, index }));
      for (const log of [...logs, ...logs]) write(log);
      assert.ok(watched.openPaths.length <= 5);
      for (const _ of [1, 2]) await clock.advance(30_000);
      for (const log of logs) assert.deepEqual([log.endOffset, log.endOfEpoch(0).endOffset], [2n, 2n]);
      assert.deepEqual([watched.openPaths, clock.timers.size], [[], timerCount]);
    });

    it("lets a new topic reuse a deleted one's name without inheriting its offsets", async () => {
      const path = stores.newPath();
      const store = stores.open(path);
      const old = store.log(ORDERS);
      write(old);
      old.setHighWatermark(1n);
      old.raiseStartOffset(1n);
      store.checkpoint();
      store.delete(ORDERS);
      const successor = { ...ORDERS, topicId: OTHER_ID };
      write(store.log(successor), "second");
      store.delete(ORDERS);
      await waitFor("the removal", () => foldersIn(path).length === 1);
      const reopened = stores.open(stores.killedCopy(path), { assignedTopicId: () => OTHER_ID });
      assert.deepEqual(valuesOf(reopened.log(successor)), ["second"]);
    });
  });

  describe("when a disk fails", () => {
    it("takes only that directory offline, says so once, and has lost nothing at the next start", async () => {
      const paths = [stores.newPath(), stores.newPath()];
      const watched = new WatchedDisk();
      const store = stores.open(paths, { disk: watched.disk });
      const failures: LogDirectoryStatus[] = [];
      store.onDirectoryFailure((directory) => failures.push(directory));
      const [bad, good] = store.directories.map(({ id }, index) => store.log({ ...ORDERS, index }, id));
      write(bad);
      watched.before = (_, path) => {
        if (path.startsWith(paths[0])) throw Object.assign(new Error("ENOSPC: no space left"), { syscall: "write" });
      };
      assert.throws(() => write(bad, "refused"), STORAGE_ERROR);
      watched.before = () => {};
      assert.throws(() => bad.endOffset, STORAGE_ERROR);
      write(good);
      assert.equal(store.log({ ...ORDERS, index: 2 }).directoryId, good.directoryId);
      await waitFor("the listener", () => failures.length > 0);
      assert.deepEqual(failures, [{ path: paths[0], id: bad.directoryId, isOnline: false }]);
      await store.close();
      assert.deepEqual(
        paths.map((path) => existsSync(join(path, ".kafka_cleanshutdown"))),
        [false, true],
      );
      assert.deepEqual([valuesOf(stores.open(paths).log(ORDERS)), watched.openPaths], [["first"], []]);
    });

    it("does not mark a stop as clean if a sync failed", async () => {
      const [path, watched] = [stores.newPath(), new WatchedDisk()];
      const store = stores.open(path, { disk: watched.disk });
      write(store.log(ORDERS));
      watched.before = (operation, file) => {
        if (operation === "sync" && file.endsWith(".log")) throw Object.assign(new Error("EIO"), { syscall: "fsync" });
      };
      await store.close();
      assert.ok(!existsSync(join(path, ".kafka_cleanshutdown")));
    });

    it("does not remake a directory that has vanished", () => {
      const path = stores.newPath();
      const store = stores.open(path);
      rmSync(path, { recursive: true });
      assert.throws(() => write(store.log(ORDERS)), STORAGE_ERROR);
      assert.ok(!existsSync(path));
    });

    it("starts without an unusable directory, but not as empty a partition that may be on it", async () => {
      const [unusable, path] = [stores.newPath(), await stoppedWithOrders()];
      writeFileSync(unusable, "a file");
      assert.throws(() => stores.open(unusable), /Cannot use the data directory/);
      const store = stores.open([unusable, path]);
      assert.deepEqual(valuesOf(store.log(ORDERS)), ["first"]);
      assert.throws(() => store.log({ ...ORDERS, index: 1 }).endOffset, STORAGE_ERROR);
      assert.equal(store.log({ ...ORDERS, index: 2 }, store.directories[1].id).endOffset, 0n);
    });
  });
});
