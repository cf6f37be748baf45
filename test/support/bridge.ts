// A bridged cluster as tests look at it: through the gRPC client, and through ZooKeeper.
import assert from "node:assert/strict";
import type { MigrationStatus } from "../../migration/phases/migration.ts";
import { MigrationClient } from "../../migration/phases/service-client.ts";
import { openZooKeeper } from "../../migration/zookeeper/connect.ts";
import type { ZooKeeper } from "../../migration/zookeeper/zookeeper.ts";
import { parseAddress } from "../../src/base/address.ts";
import { systemClock } from "../../src/base/clock.ts";
import type { Controllers, KafkaCluster } from "./kafka.ts";
import { waitFor } from "./wait.ts";
import { configFor, ZnodeTool } from "./znodes.ts";

const PATIENCE_MS = 60_000;
const deadline = () => systemClock.nowMs() + PATIENCE_MS;

export class BridgeProbe extends ZnodeTool {
  readonly #controllers: Controllers;
  readonly #client: MigrationClient;

  /** Close it in an `after` hook. */
  static async open(cluster: KafkaCluster, controllers: Controllers) {
    return new BridgeProbe(await openZooKeeper(configFor(cluster.zookeeperConnect)), controllers);
  }

  private constructor(zookeeper: ZooKeeper, controllers: Controllers) {
    super(zookeeper);
    this.#controllers = controllers;
    const addresses = controllers.nodes.map(({ controlAddress }) => parseAddress(controlAddress));
    this.#client = new MigrationClient({ addresses, clock: systemClock });
  }

  status() {
    return this.#client.status(deadline());
  }

  async until(what: string, reached: (status: MigrationStatus) => unknown) {
    let status: MigrationStatus | undefined;
    const check = async () => {
      status = await this.status();
      return reached(status) && status;
    };
    return waitFor(what, check, PATIENCE_MS).catch((error) => {
      throw new Error(`${error.message}. The status is ${JSON.stringify(status)}`);
    });
  }

  async active() {
    return this.#controllers.node((await this.status()).activeController);
  }

  async begin(allowDown: number[] = []) {
    const { passed, findings } = await this.#client.start(allowDown, deadline());
    assert.ok(passed, JSON.stringify(findings.filter(({ level }) => level === "error")));
  }

  async start(allowDown: number[] = []) {
    await this.begin(allowDown);
    const status = await this.until("the takeover", ({ takenOver, phase }) => takenOver || phase === "zookeeper");
    assert.ok(status.takenOver, status.notice);
    return status;
  }

  async rollback() {
    await this.#client.rollback(deadline());
    await this.until("the rollback", ({ phase }) => phase === "zookeeper");
  }

  verify() {
    return this.#client.verify(deadline());
  }

  async storesAgree() {
    let differences: unknown;
    const check = async () => {
      const report = await this.verify();
      differences = report.differences;
      return report.passed;
    };
    await waitFor("ZooKeeper and the log to agree", check).catch(() => assert.deepEqual(differences, []));
  }

  controllerIs(who: string, matches: (id: number) => boolean) {
    const check = async () => matches((await this.json("/controller")).brokerid);
    return waitFor(`${who} to hold /controller`, check, PATIENCE_MS);
  }

  close() {
    return this.zookeeper.close();
  }
}
