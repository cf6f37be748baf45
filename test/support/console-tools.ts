import assert from "node:assert/strict";
import { javaCommand } from "../../migration/rehearsal/java.ts";
import { resolveRelease } from "../../migration/rehearsal/release.ts";
import type { PontoonCluster } from "./pontoon-cluster.ts";

const TOOLS = "org.apache.kafka.tools";
const CLASSES = {
  "2.8.2": {
    producer: "kafka.tools.ConsoleProducer",
    consumer: "kafka.tools.ConsoleConsumer",
    groups: "kafka.admin.ConsumerGroupCommand",
  },
  "3.9.1": {
    producer: "kafka.tools.ConsoleProducer",
    consumer: `${TOOLS}.consumer.ConsoleConsumer`,
    groups: `${TOOLS}.consumer.group.ConsumerGroupCommand`,
  },
  "4.2.1": {
    producer: `${TOOLS}.ConsoleProducer`,
    consumer: `${TOOLS}.consumer.ConsoleConsumer`,
    groups: `${TOOLS}.consumer.group.ConsumerGroupCommand`,
  },
};

type Version = keyof typeof CLASSES;

/** Runs one of a release's console tools against the cluster, and returns its output. */
export async function runConsoleTool(
  cluster: PontoonCluster,
  version: Version,
  tool: keyof (typeof CLASSES)[Version],
  args: string[],
  input = "",
) {
  const all = ["--bootstrap-server", cluster.bootstrap, ...args];
  const command = javaCommand(await resolveRelease(version), CLASSES[version][tool], all, { logLevel: "WARN" });
  const { exitCode, stdout, stderr } = await cluster.workspace.run(tool, command, { input, timeoutMs: 60_000 });
  assert.equal(exitCode, 0, stderr);
  return stdout;
}

/** Writes to a topic that does not exist yet, and reads it back in two sittings of one group. Both take the name. */
export async function assertConsoleRoundTrip(cluster: PontoonCluster, version: Version, name: string, codec: string) {
  await runConsoleTool(
    cluster,
    version,
    "producer",
    ["--topic", name, "--compression-codec", codec],
    "one\ntwo\nthree\n",
  );
  const consume = (count: number) =>
    runConsoleTool(cluster, version, "consumer", [
      "--topic",
      name,
      "--group",
      name,
      "--from-beginning",
      "--max-messages",
      String(count),
    ]);
  assert.equal(await consume(2), "one\ntwo\n");
  assert.equal(await consume(1), "three\n");
}
