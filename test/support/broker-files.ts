import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { tryLock } from "fs-native-extensions";
import { CLUSTER_ID } from "./scripted-migration.ts";

/** The config and log directory of a stopped ZooKeeper-mode broker with id 1, in a temporary folder. */
export class BrokerFiles {
  readonly #root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "pontoon-broker-")));
  #lock: number | undefined;

  constructor() {
    this.writeConfig("broker.id=1");
    this.write("data/meta.properties", `version=0\nbroker.id=1\ncluster.id=${CLUSTER_ID}\n`);
    this.write("data/orders-0/partition.metadata", "version: 0\ntopic_id: 3Db5QLSqSZieL3rJBUUegA");
  }

  path(name: string) {
    return join(this.#root, name);
  }

  read(name: string) {
    return fs.readFileSync(this.path(name), "latin1");
  }

  write(name: string, text: string) {
    fs.mkdirSync(dirname(this.path(name)), { recursive: true });
    fs.writeFileSync(this.path(name), text, "latin1");
  }

  writeConfig(...lines: string[]) {
    const all = ["zookeeper.connect=127.0.0.1:2181", `log.dirs=${this.path("data")}`, ...lines, ""];
    this.write("server.properties", all.join("\n"));
  }

  /** Takes the lock that a running broker holds. */
  lock() {
    this.#lock = fs.openSync(this.path("data/.lock"), "w");
    tryLock(this.#lock);
  }

  /** Every path and its content, to show that nothing changed. */
  snapshot() {
    const names = fs.readdirSync(this.#root, { recursive: true, encoding: "utf8" }).sort();
    return names.map((name) => [name, fs.statSync(this.path(name)).isFile() && this.read(name)]);
  }

  remove() {
    if (this.#lock !== undefined) fs.closeSync(this.#lock);
    fs.rmSync(this.#root, { recursive: true });
  }
}
