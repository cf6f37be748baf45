/**
 * Real Apache Kafka and ZooKeeper for tests.
 *
 *     describeWithKafka("the bridge", (kafka) => {
 *       let cluster: KafkaCluster;
 *       before(async () => {
 *         cluster = await kafka.cluster({ brokers: 3, chroot: "/kafka" }); // or kafka.zookeeper()
 *       });
 *
 *       it("takes over under traffic", async () => {
 *         const traffic = await kafka.traffic(cluster);
 *         const controllers = await kafka.controllers(cluster, { count: 3 });
 *         const { longestStallMs } = await traffic.during(() => controllers.json("migrate", "start", "--yes"));
 *         await (await controllers.active()).kill();
 *         await cluster.admin.createTopic("orders", { partitions: 2 });
 *         await assert.rejects(cluster.admin.createTopic("orders"), { name: "TopicExistsException" });
 *         await cluster.broker(1).restart({ release: "4.2.1", configFile });
 *         const { exitCode, stderr } = await controllers.run("migrate", "finalize", "--yes");
 *         const { stdout } = await runTool("3.9.1", "kafka.tools.DumpLogSegments", ["--files", segment]);
 *         assert.ok((await traffic.finish()).intact);
 *       });
 *     });
 *
 * What a `before` hook starts lasts until the end of the `describeWithKafka`, and what a test starts until the end of
 * that test; controllers and traffic last as long as their cluster. `kafka.workspace` gives paths, files and free
 * ports with the same lifetime. Tests and hooks may take two minutes each. A failed test shows the end of every log,
 * and PONTOON_KEEP=1 keeps the folders. Name any release other than 3.9.1 and 4.2.1 in `releases`.
 */

import { type ClusterOptions, KafkaCluster } from "../../migration/rehearsal/cluster.ts";
import { Controllers, type ControllersOptions } from "../../migration/rehearsal/controllers.ts";
import { canResolve, LEGACY_VERSION, resolveRelease, STOCK_VERSION } from "../../migration/rehearsal/release.ts";
import { requireJava } from "../../migration/rehearsal/toolchain.ts";
import { Traffic, type TrafficOptions } from "../../migration/rehearsal/traffic.ts";
import { Workspace } from "../../migration/rehearsal/workspace.ts";
import { type ZooKeeperOptions, ZooKeeperServer } from "../../migration/rehearsal/zookeeper-server.ts";
import { messageOf } from "../../src/base/errors.ts";

export { runTool } from "../../migration/rehearsal/java.ts";
export type { Controllers, KafkaCluster, Traffic, ZooKeeperServer };

/** Where tests depart from Kafka's defaults, to be quick. A cluster's own `properties` win. */
const QUICK = {
  "zookeeper.session.timeout.ms": "6000",
  "zookeeper.connection.timeout.ms": "30000",
  "group.initial.rebalance.delay.ms": "0",
  "offsets.topic.num.partitions": "3",
  "transaction.state.log.num.partitions": "3",
};

const keep = process.env["PONTOON_KEEP"] === "1";
const leftOut: string[] = [];

class KafkaFixture {
  readonly #open: Partial<Record<"suite" | "test", Workspace>> = {};
  #scope: "suite" | "test" = "suite";

  get workspace() {
    const workspace = this.#open[this.#scope] ?? new Workspace({ keep });
    this.#open[this.#scope] = workspace;
    return workspace;
  }

  zookeeper(options?: ZooKeeperOptions) {
    return ZooKeeperServer.start(this.workspace, options);
  }

  cluster(options: ClusterOptions = {}) {
    return KafkaCluster.start(this.workspace, { ...options, properties: { ...QUICK, ...options.properties } });
  }

  /** Controllers for the cluster that have their files, and are not running. */
  configureControllers(cluster: KafkaCluster, options?: ControllersOptions) {
    return Controllers.init(cluster.workspace, cluster.firstBroker.configFile, options);
  }

  /** Running controllers for the cluster, in the phase `zookeeper`. */
  async controllers(cluster: KafkaCluster, options?: ControllersOptions) {
    const controllers = await this.configureControllers(cluster, options);
    await controllers.start();
    return controllers;
  }

  traffic(cluster: KafkaCluster, options?: TrafficOptions) {
    return Traffic.start(cluster, options);
  }

  beginTest() {
    this.#scope = "test";
  }

  async end(scope: "suite" | "test", failed: boolean) {
    const services = failed ? Object.values(this.#open).flatMap((workspace) => workspace.services) : [];
    for (const child of services) console.error(`\n--- The log of ${child.name} ends:\n${child.tail()}`);
    const workspace = this.#open[scope];
    delete this.#open[scope];
    this.#scope = "suite";
    await workspace?.close();
    if (workspace && keep) console.error(`Kept ${workspace.dir}`);
  }
}

export function describeWithKafka(
  title: string,
  define: (this: Mocha.Suite, kafka: KafkaFixture) => void,
  { releases = [] }: { releases?: string[] } = {},
) {
  const versions = [LEGACY_VERSION, STOCK_VERSION, ...releases];
  describe(title, function () {
    const kafka = new KafkaFixture();
    this.timeout(120_000).slow(60_000);

    before("fetch Kafka", async function () {
      const obstacle = findObstacle(versions);
      if (obstacle && process.env["CI"]) throw new Error(`CI must run the tests on real Kafka. ${obstacle}`);
      if (obstacle) {
        if (leftOut.push(title) === 1) process.once("exit", () => reportLeftOut(obstacle));
        this.skip();
      }
      this.timeout(0);
      for (const version of versions) await resolveRelease(version);
    });
    beforeEach(() => kafka.beginTest());

    define.call(this, kafka);

    // Hooks run in the order of their definition, so the suite's own still find their servers running.
    afterEach(function () {
      return kafka.end("test", this.currentTest?.state === "failed");
    });
    after(() => kafka.end("suite", hasFailedSetUp(this)));
  });
}

function hasFailedSetUp(suite: Mocha.Suite): boolean {
  const hooks: Mocha.Hook[] = suite.getHooks("beforeAll");
  return hooks.some((hook) => hook.state === "failed") || suite.suites.some(hasFailedSetUp);
}

function findObstacle(versions: string[]) {
  try {
    requireJava();
  } catch (error) {
    return messageOf(error);
  }
  const missing = versions.find((version) => !canResolve(version));
  return missing && `Fetching Kafka ${missing} needs Maven, and there is no \`mvn\` on PATH.`;
}

function reportLeftOut(obstacle: string) {
  console.error(`Left out, because they run on real Kafka:\n${leftOut.map((title) => `  - ${title}\n`).join("")}`);
  console.error(`${obstacle} Install a JDK (17 or later) and Maven to run them.`);
}
