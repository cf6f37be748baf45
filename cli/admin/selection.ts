// How a verb is told which partitions to change.
import { type Command, Option } from "commander";
import { OperatorError } from "../../src/base/errors.ts";
import type { AdminClient } from "../../src/control/admin-client.ts";
import type { ListPartitionsRequest, Partition, PartitionId } from "../../src/control/messages.ts";
import { collect, natural } from "./verb.ts";

export interface Selection {
  readonly topic?: string;
  readonly partition?: number;
  readonly all?: boolean;
}

export function withSelection(verb: Command): Command {
  return verb
    .option("--topic <NAME>", "in this topic")
    .option("--partition <NUMBER>", "only this partition of it", natural)
    .addOption(new Option("--all", "in every topic").conflicts(["topic", "partition"]));
}

/** Those of the selection that pass the filter. */
export async function select(
  client: AdminClient,
  { topic, partition, all }: Selection,
  filter: ListPartitionsRequest,
): Promise<Partition[]> {
  if (!topic && !all) throw new OperatorError("No partitions are named.", "Give --topic NAME, or --all.", "usage");
  const passed = await collect(client.listPartitions({ ...filter, topic }));
  if (!topic || partition === undefined) return passed;
  const size = (await client.describeTopics([topic])).topics[0]?.partitions ?? 0;
  if (partition < size) return passed.filter((each) => each.partition === partition);
  throw new OperatorError(`${topic} has no partition ${partition}.`, `Give one from 0 to ${size - 1}.`);
}

export function nameOf({ topic, partition }: PartitionId): string {
  return `${topic}-${partition}`;
}
