import assert from "node:assert/strict";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { BrokerFiles } from "../support/broker-files.ts";
import { runCli } from "../support/cli.ts";
import { CLUSTER_ID, ScriptedQuorum } from "../support/scripted-migration.ts";

describe("migrate broker", () => {
  let quorum: ScriptedQuorum;
  let files: BrokerFiles;
  beforeEach(async () => {
    files = new BrokerFiles();
    quorum = await ScriptedQuorum.start();
    quorum.update({ phase: "bridged", canUpgradeBrokers: true });
  });
  afterEach(async () => {
    files.remove();
    await quorum.close();
  });

  function upgrade(...flags: string[]) {
    const paths = ["--config", files.path("server.properties"), "--out", files.path("next.properties")];
    return runCli(["migrate", "broker", ...paths, "--to", "kafka", "--control", quorum.control(), ...flags]);
  }

  it("shows the difference with secrets masked, and writes the file", async () => {
    files.writeConfig("broker.id=1", "zookeeper.ssl.keystore.password=hunter2");
    const { code, stdout, stderr } = await upgrade("--yes", "--json");
    assert.equal(code, 0);
    assert.match(stderr, new RegExp(`^Broker 1 of cluster ${CLUSTER_ID}`));
    assert.match(stderr, /^- zookeeper\.ssl\.keystore\.password=\*+$/m);
    assert.doesNotMatch(stdout + stderr, /hunter2/);
    const { changes } = JSON.parse(stdout);
    assert.deepEqual(
      changes.find(({ key }) => key === "node.id"),
      { key: "node.id", before: null, after: "1" },
    );
    assert.match(files.read("next.properties"), /^controller\.quorum\.voters=3000@/m);
  });

  it("says why the voters in a KRaft-mode file gave no answer, and then asks --control", async () => {
    const voter = createServer((socket) => socket.destroy()).listen(0, "127.0.0.1");
    await once(voter, "listening");
    const address = `127.0.0.1:${(voter.address() as AddressInfo).port}`;
    files.write(
      "server.properties",
      `process.roles=broker\nnode.id=1\ncontroller.quorum.voters=3000@${address}\nlog.dirs=${files.path("data")}\n`,
    );
    const { code, stderr } = await upgrade("--yes").finally(() => voter.close());
    assert.equal(code, 0, stderr);
    assert.match(stderr, new RegExp(`^No voter in \\S+ answers \\(.*${address}`));
  });

  it("exits with 3 while the broker runs", async () => {
    files.lock();
    const { code, stderr } = await upgrade("--yes");
    assert.equal(code, 3);
    assert.match(stderr, /^Error: Broker 1 is still running/);
  });

  it("--dry-run changes nothing, and shows the difference, what it could not check, and what is refused", async () => {
    files.writeConfig("broker.id=1", "listeners=SSL://127.0.0.1:0");
    files.write("data/__cluster_metadata-0/00000000000000000000.log", "records");
    files.lock();
    quorum.update({ canUpgradeBrokers: false });
    const before = files.snapshot();
    const { code, stdout } = await upgrade("--dry-run");
    assert.equal(code, 3);
    assert.match(stdout, /\+ process\.roles=broker.*Delete .*no inter-broker listener.*Would be refused: No broker/s);
    assert.deepEqual(files.snapshot(), before);
  });
});
