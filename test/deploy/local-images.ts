// Stands in for the programs of the images: `pontoon` is this checkout's, and Kafka's scripts run their main classes.
import { chmodSync } from "node:fs";
import type { Command } from "../../migration/rehearsal/child.ts";
import { javaCommand } from "../../migration/rehearsal/java.ts";
import { pontoonCommand } from "../../migration/rehearsal/pontoon-command.ts";
import { LEGACY_VERSION, resolveRelease } from "../../migration/rehearsal/release.ts";
import type { Workspace } from "../../migration/rehearsal/workspace.ts";

const SERVERS = {
  "kafka-server-start.sh": "kafka.Kafka",
  "zookeeper-server-start.sh": "org.apache.zookeeper.server.quorum.QuorumPeerMain",
};
const TOOLS = {
  "kafka-topics.sh": "org.apache.kafka.tools.TopicCommand",
  "kafka-verifiable-producer.sh": "org.apache.kafka.tools.VerifiableProducer",
  "kafka-console-consumer.sh": "org.apache.kafka.tools.consumer.ConsoleConsumer",
};

/** Writes them to `bin` in the workspace. Each resolves host names from the given file alone. */
export async function installPrograms(workspace: Workspace, hostsFile: string) {
  const install = (name: string, { program, args, env = {} }: Command) => {
    const variables = Object.entries(env).map((entry) => entry.join("="));
    const words = ["env", ...variables, program, ...args].map((word) => `'${word.replaceAll("'", "'\\''")}'`);
    chmodSync(workspace.write(`bin/${name}`, `#!/bin/sh\nexec ${words.join(" ")} "$@"\n`), 0o755);
  };
  const { program, args } = pontoonCommand([]);
  const preload = ["--import", new URL("hosts-file.js", import.meta.url).href];
  install("pontoon", { program, args: [...preload, ...args], env: { HOSTS_FILE: hostsFile } });

  const release = await resolveRelease(LEGACY_VERSION);
  const jvmArgs = [`-Djdk.net.hosts.file=${hostsFile}`, "-Dzookeeper.jmx.log4j.disable=true"];
  for (const [name, className] of Object.entries({ ...SERVERS, ...TOOLS })) {
    install(name, javaCommand(release, className, [], { jvmArgs, logLevel: name in TOOLS ? "WARN" : "INFO" }));
  }
}
