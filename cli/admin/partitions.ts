import { Command } from "commander";
import type { Partition } from "../../src/control/messages.ts";
import { confirm } from "../confirm.ts";
import { count } from "../output.ts";
import type { RemoteFlags } from "../remote.ts";
import { type Listing, reportList } from "./list.ts";
import { reassignCommand } from "./reassign.ts";
import { nameOf, type Selection, select, withSelection } from "./selection.ts";
import { changingVerb, connect, itemLines, natural, readingVerb, reportResults } from "./verb.ts";

export const PARTITIONS: Listing<Partition> = {
  name: "partitions",
  columns: {
    TOPIC: ({ topic }) => topic,
    PARTITION: ({ partition }) => partition,
    LEADER: ({ leader }) => (leader < 0 ? "none" : leader),
    EPOCH: ({ leaderEpoch }) => leaderEpoch,
    REPLICAS: ({ replicas }) => replicas,
    "IN-SYNC": ({ isr }) => isr,
    MOVING: ({ adding, removing }) => [...adding.map((id) => `+${id}`), ...removing.map((id) => `-${id}`)],
  },
};

export function partitionsCommand(): Command {
  return new Command("partitions")
    .addCommand(
      readingVerb("list", "list the partitions that pass every filter", "pontoon partitions list --under-replicated")
        .option("--topic <NAME>", "only this topic's")
        .option("--broker <ID>", "only those with a replica on this broker", natural)
        .option("--offline", "only those with no leader")
        .option("--under-replicated", "only those with a replica that is not in sync")
        .option("--not-preferred", "only those that are not led by their first replica")
        .action(async (flags) => {
          const { topic, broker, offline, underReplicated, notPreferred } = flags;
          const filter = { topic, broker, offline, underReplicated, notPreferred };
          await reportList(flags, PARTITIONS, (await connect(flags)).listPartitions(filter));
        }),
    )
    .addCommand(reassignCommand())
    .addCommand(
      withSelection(
        changingVerb(
          "elect",
          "give leadership back to preferred replicas",
          "pontoon partitions elect --all",
          "pontoon partitions elect --unclean --topic orders --partition 3",
        ),
      )
        .option("--unclean", "instead, let a replica that is not in sync lead an offline partition; this loses records")
        .action(elect),
    );
}

async function elect(flags: RemoteFlags & Selection & { readonly unclean?: boolean }): Promise<void> {
  const { unclean = false } = flags;
  const client = await connect(flags);
  const partitions = await select(client, flags, unclean ? { offline: true } : { notPreferred: true });
  const amount = count(partitions.length, "partition");
  const change = unclean
    ? [
        `${amount} will get a leader that is not in sync. Acknowledged records that it lacks are LOST for good:`,
        ...itemLines(partitions, (each) => `${nameOf(each)}: only broker ${each.isr} is known to have every record`),
      ]
    : [
        `${amount} will be led by the preferred replica:`,
        ...itemLines(partitions, (each) => `${nameOf(each)}: ${each.leader} -> ${each.replicas[0]}`),
      ];
  if (partitions.length > 0) await confirm(flags, change);
  reportResults(flags, await client.electLeaders(partitions, { unclean }), "elected");
}
