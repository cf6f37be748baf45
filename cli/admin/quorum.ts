import { Command, InvalidArgumentError } from "commander";
import type { Feature, MetadataUpdate, QuorumMember } from "../../src/control/messages.ts";
import { wholeNumber } from "../options.ts";
import { report, table } from "../output.ts";
import type { RemoteFlags } from "../remote.ts";
import { type Listing, reportList } from "./list.ts";
import { backupCommand } from "./quorum-backup.ts";
import { restoreCommand } from "./quorum-restore.ts";
import { nameOf } from "./selection.ts";
import { changingVerb, checkThenChange, connect, readingVerb, reportResults } from "./verb.ts";

/** A node that follows the leader fetches twice a second, even when there is nothing new. */
const SILENT_AFTER_MS = 2_000;

const MEMBERS: Listing<QuorumMember> = {
  name: "members",
  columns: {
    NODE: ({ id }) => id,
    ROLE: ({ role }) => role,
    "END-OFFSET": ({ endOffset }) => known(endOffset),
    LAG: ({ lag }) => known(lag),
    "LAST-FETCH": ({ lastFetchMsAgo }) => ago(lastFetchMsAgo),
    "CAUGHT-UP": ({ lastCaughtUpMsAgo }) => ago(lastCaughtUpMsAgo),
    NOTE: (member) => (isSilent(member) ? "silent" : ""),
  },
};

const FEATURES: Listing<Feature> = {
  name: "features",
  columns: { FEATURE: ({ name }) => name, LEVEL: ({ level }) => level, "MAX-LEVEL": ({ maxLevel }) => maxLevel },
};

export function quorumCommand(): Command {
  return new Command("quorum")
    .addCommand(
      readingVerb("status", "show the leader, and how far each node has followed it", "pontoon quorum status").action(
        status,
      ),
    )
    .addCommand(
      readingVerb("features", "list the feature levels", "pontoon quorum features").action(async (flags) =>
        reportList(flags, FEATURES, await (await connect(flags)).listFeatures()),
      ),
    )
    .addCommand(
      changingVerb("upgrade", "raise a feature's level", "pontoon quorum upgrade metadata.version 21")
        .argument("<feature>")
        .argument("<level>", "its new level", wholeNumber(1, 32_767))
        .action(upgrade),
    )
    .addCommand(
      readingVerb(
        "watch",
        "print all brokers, topics and partitions, then each change, by default until Ctrl-C",
        "pontoon quorum watch",
        "pontoon quorum watch --offset 1234 --json",
      )
        .option("--offset <OFFSET>", "print only what has changed since this offset", parseOffset)
        .action(watch),
    )
    .addCommand(backupCommand())
    .addCommand(restoreCommand());
}

function known(amount: string): string {
  return amount === "-1" ? "" : amount;
}

function ago(ms: string): string {
  return ms === "-1" ? "never" : `${(Number(ms) / 1_000).toFixed(1)} s ago`;
}

/** Its offset and lag are then those of its last fetch, and say nothing of what it holds now. */
function isSilent({ lastFetchMsAgo }: QuorumMember): boolean {
  return lastFetchMsAgo === "-1" || Number(lastFetchMsAgo) >= SILENT_AFTER_MS;
}

function parseOffset(text: string): string {
  if (/^\d{1,18}$/.test(text)) return text;
  throw new InvalidArgumentError("Give an offset that an earlier watch printed.");
}

async function status(flags: RemoteFlags): Promise<void> {
  const { members, ...value } = await (await connect(flags)).describeQuorum();
  const lines = table([
    ["Cluster", value.clusterId],
    ["Leader", `${value.leader}, in epoch ${value.epoch}`],
    ["Committed offset", value.highWatermark],
    ["Released offset", value.releasedOffset],
  ]);
  await reportList(flags, MEMBERS, members, { value, lines: [...lines, ""] });
}

async function upgrade(name: string, level: number, flags: RemoteFlags): Promise<void> {
  const client = await connect(flags);
  const results = await checkThenChange(
    flags,
    (options) => client.upgradeFeature(name, level, options),
    async () => {
      const now = (await client.listFeatures()).find((feature) => feature.name === name)?.level ?? 0;
      return [`${name} will go from ${now} to ${level}. Most levels can never be lowered again.`];
    },
  );
  reportResults(flags, results, `is at level ${level}`);
}

async function watch(flags: RemoteFlags & { readonly offset?: string }, command: Command): Promise<void> {
  // A watch changes nothing, so it can end at once when its reader has gone.
  process.stdout.on("error", () => process.exit());
  const timeoutMs = command.getOptionValueSource("timeout") === "default" ? undefined : flags.timeout * 1_000;
  for await (const update of (await connect(flags)).watchMetadata({ offset: flags.offset, timeoutMs })) {
    report(flags, update, linesOf(update));
    if (process.stdout.writableNeedDrain) await new Promise((resolve) => process.stdout.once("drain", resolve));
  }
}

function linesOf(update: MetadataUpdate): string[] {
  return [
    ...(update.reset ? ["--- everything"] : []),
    ...update.removedBrokers.map((id) => `broker ${id} is gone`),
    ...update.brokers.map(({ id, kind, state, listeners }) => `broker ${id} ${kind} ${state} ${listeners}`),
    ...update.removedTopics.map((name) => `topic ${name} is gone`),
    ...update.topics.map(({ name, partitions, configs }) =>
      [`topic ${name} partitions=${partitions}`, ...configs.map(({ key, value }) => `${key}=${value}`)].join(" "),
    ),
    ...update.partitions.map(
      (each) => `partition ${nameOf(each)} leader=${each.leader} replicas=${each.replicas} isr=${each.isr}`,
    ),
    ...(update.offset === undefined ? [] : [`--- offset ${update.offset}`]),
  ];
}
