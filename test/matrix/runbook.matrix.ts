// Carries out docs/migration.md as it is written, with this cluster's addresses in place of the examples.
import assert from "node:assert/strict";
import { copyFileSync, readFileSync } from "node:fs";
import { PontoonController } from "../../migration/rehearsal/controllers.ts";
import { packagePath } from "../../src/base/package.ts";
import { runCli } from "../support/cli.ts";
import { describeWithKafka, type KafkaCluster } from "../support/kafka.ts";
import { waitFor } from "../support/wait.ts";

const SECTIONS = readFileSync(packagePath("docs", "migration.md"), "utf8").split(/^#+ /m);
const ASKS_FIRST = /^migrate (start|broker|rollback|release|finalize|restore)\b(?!.*--dry-run)/;

function linesUnder(heading: string) {
  const section = SECTIONS.find((text) => text.startsWith(`${heading}\n`)) ?? assert.fail(`no heading ${heading}`);
  return section.match(/(?<=^ {4})(pontoon|export|#) .*/gm) ?? [];
}

describeWithKafka("the runbook", (kafka) => {
  const followed = new Set<string>();
  const env = {};
  let cluster: KafkaCluster;
  let controllers: PontoonController[];
  let examples: Record<string, string>;

  before(async () => {
    cluster = await kafka.cluster({ brokers: 1, chroot: "/kafka" });
    await cluster.admin.createTopic("orders", { partitions: 1, replicationFactor: 1 });
    await cluster.admin.send("orders", "before");
    const { workspace, firstBroker, zookeeperConnect } = cluster;
    copyFileSync(firstBroker.configFile, workspace.path("server.properties"));
    const ports = [await workspace.ports.take(6), await workspace.ports.take(6), await workspace.ports.take(6)];
    const addresses = (offset) => ports.map((port) => `127.0.0.1:${port + offset}`).join();
    examples = {
      "zk1:2181": zookeeperConnect.replace("/kafka", ""),
      "c1,c2,c3": addresses(0),
      "c1:9094,c2:9094,c3:9094": addresses(1),
    };
    controllers = [3000, 3001, 3002].map(
      (id) => new PontoonController(workspace, { id, file: workspace.path(`conf/controller-${id}.properties`) }),
    );
  });

  async function pontoon(words: string) {
    const args = [...words.split(/ +/), ...(ASKS_FIRST.test(words) ? ["--yes"] : [])];
    const { code, stdout, stderr } = await runCli(args, { cwd: cluster.workspace.dir, env, timeoutMs: 120_000 });
    assert.equal(code, 0, `pontoon ${words}\n${stdout}${stderr}`);
    return stdout;
  }
  const phase = async () => JSON.parse(await pontoon("migrate status --json")).phase;

  async function follow(heading: string) {
    const { firstBroker: broker, workspace } = cluster;
    const waiting = [];
    followed.add(heading);
    for (const written of linesUnder(heading)) {
      const line = Object.entries(examples).reduce((text, [example, own]) => text.replaceAll(example, own), written);
      if (line === "# stop the broker") await broker.stop();
      else if (line === "# start its old release") await startOldRelease();
      else if (line.startsWith("export PONTOON_CONTROL=")) env.PONTOON_CONTROL = line.split("=")[1];
      else if (line.startsWith("pontoon start conf/")) await Promise.all(controllers.map((node) => node.start()));
      else if (line.startsWith("pontoon start "))
        await broker.start({ pontoon: true, configFile: workspace.path(line.split(" ")[2]) });
      else if (line === "pontoon migrate rollback") {
        // It waits for the brokers, which are swapped back from another terminal.
        waiting.push(pontoon("migrate rollback"));
        await waitFor("the rollback", async () => (await phase()) === "rolling-back", 60_000);
      } else await pontoon(line.replace(/^pontoon /, ""));
    }
    await Promise.all(waiting);
  }
  const startOldRelease = () =>
    cluster.firstBroker.start({ release: cluster.release, configFile: cluster.workspace.path("server.properties") });

  async function goAcross() {
    for (const heading of ["3. Take over", "4. Replace each broker", "5. Verify"]) await follow(heading);
    assert.equal(await phase(), "upgraded");
  }

  it("leads from ZooKeeper to the last step before finalize", async () => {
    await follow("1. Check");
    await follow("2. Start the controllers");
    await goAcross();
  });

  it("leads back with the controllers", async () => {
    await follow("With the controllers");
    assert.equal(await phase(), "zookeeper");
  });

  it("leads back without them", async () => {
    await goAcross();
    await cluster.firstBroker.stop();
    await Promise.all(controllers.map((node) => node.kill()));
    await follow("Without the controllers");
    await cluster.admin.createTopic("made-after-release", { partitions: 1, replicationFactor: 1 });
  });

  it("leads across once more, to the end, and restores the tree that finalize saved", async () => {
    await Promise.all(controllers.map((node) => node.start()));
    await goAcross();
    await follow("6. Finalize");
    const { activeController } = JSON.parse(await pontoon("migrate status --json"));
    const { file } = controllers.find(({ id }) => id === activeController);
    const [, directory] = /^metadata\.log\.dir=(.*)$/m.exec(readFileSync(file, "utf8"));
    copyFileSync(`${directory}/zookeeper-backup.jsonl`, cluster.workspace.path("zookeeper-backup.jsonl"));
    await follow("A saved tree");
    assert.match(await pontoon("topics list"), /made-after-release[\s\S]*orders/);
  });

  it("has no command that was left out", () => {
    const headings = SECTIONS.map((text) => text.split("\n")[0]).filter(
      (heading) => heading && linesUnder(heading).length > 0,
    );
    assert.deepEqual(new Set(headings), followed);
  });
});
