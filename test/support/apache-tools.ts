// The command-line tools of Apache Kafka 4, all in one JVM, so that a run takes milliseconds.
import { fileURLToPath } from "node:url";
import { JavaProgram } from "../../migration/rehearsal/java-program.ts";
import { STOCK_VERSION } from "../../migration/rehearsal/release.ts";
import type { Workspace } from "../../migration/rehearsal/workspace.ts";

const TOOLS = "org.apache.kafka.tools";
const CLASSES = {
  cluster: `${TOOLS}.ClusterTool`,
  configs: "kafka.admin.ConfigCommand",
  "consumer-groups": `${TOOLS}.consumer.group.ConsumerGroupCommand`,
  "delete-records": `${TOOLS}.DeleteRecordsCommand`,
  features: `${TOOLS}.FeatureCommand`,
  "get-offsets": `${TOOLS}.GetOffsetShell`,
  "leader-election": `${TOOLS}.LeaderElectionCommand`,
  "log-dirs": `${TOOLS}.LogDirsCommand`,
  "metadata-quorum": `${TOOLS}.MetadataQuorumCommand`,
  "reassign-partitions": `${TOOLS}.reassign.ReassignPartitionsCommand`,
  storage: "kafka.tools.StorageTool",
  topics: `${TOOLS}.TopicCommand`,
  transactions: `${TOOLS}.TransactionsCommand`,
};

export type Tool = keyof typeof CLASSES;
export type RunTool = (tool: Tool, args: string[]) => Promise<{ exitCode: number; stdout: string; stderr: string }>;

export async function startApacheTools(workspace: Workspace): Promise<RunTool> {
  const source = fileURLToPath(new URL("ApacheTools.java", import.meta.url));
  const program = await JavaProgram.start(workspace, STOCK_VERSION, source);
  return (tool, args) => program.call(CLASSES[tool], { args });
}
