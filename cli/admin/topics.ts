import { Command, InvalidArgumentError, Option } from "commander";
import { OperatorError } from "../../src/base/errors.ts";
import type { Assignment } from "../../src/control/admin-client.ts";
import type { ConfigEntry, Result, Topic } from "../../src/control/messages.ts";
import { confirm } from "../confirm.ts";
import { wholeNumber } from "../options.ts";
import { count, table } from "../output.ts";
import type { RemoteFlags } from "../remote.ts";
import { type Listing, reportList } from "./list.ts";
import { PARTITIONS } from "./partitions.ts";
import {
  addPair,
  changingVerb,
  checkThenChange,
  connect,
  itemLines,
  natural,
  type Pairs,
  readingVerb,
  reportResults,
} from "./verb.ts";

const TOPICS: Listing<Topic> = {
  name: "topics",
  columns: {
    TOPIC: ({ name }) => name,
    PARTITIONS: ({ partitions }) => partitions,
    REPLICAS: ({ replicationFactor }) => replicationFactor,
    "UNDER-REPLICATED": ({ underReplicated }) => underReplicated,
    OFFLINE: ({ offline }) => offline,
  },
};

interface CreateFlags extends RemoteFlags {
  readonly partitions?: number;
  readonly replicationFactor?: number;
  readonly assignment?: Assignment;
  readonly config?: Pairs;
  readonly ifNotExists?: boolean;
}

export function topicsCommand(): Command {
  const assignment = (description: string): Option =>
    new Option("--assignment <1:2,2:3,...>", description).argParser(parseAssignment);
  return new Command("topics")
    .addCommand(
      readingVerb("list", "list topics by name", "pontoon topics list", "pontoon topics list --unhealthy --json")
        .option("--contains <TEXT>", "only topics with this in their name")
        .option("--unhealthy", "only topics with an offline or under-replicated partition")
        .action(async (flags) => {
          const { contains, unhealthy } = flags;
          await reportList(flags, TOPICS, (await connect(flags)).listTopics({ contains, unhealthy }));
        }),
    )
    .addCommand(
      readingVerb("describe", "show a topic's configs and partitions", "pontoon topics describe orders")
        .argument("<topic>")
        .action(describe),
    )
    .addCommand(
      changingVerb(
        "create",
        "create topics",
        "pontoon topics create orders --partitions 12 --replication-factor 3 --config min.insync.replicas=2",
      )
        .argument("<topic...>")
        .option("--partitions <COUNT>", "by default, the controllers' num.partitions", wholeNumber(1, 2 ** 31 - 1))
        .option("--replication-factor <COUNT>", "by default, their default.replication.factor", wholeNumber(1, 32_767))
        .addOption(assignment("each partition's brokers").conflicts(["partitions", "replicationFactor"]))
        .option("--config <KEY=VALUE>", "a config of the topic; may be repeated", addPair)
        .option("--if-not-exists", "leave a topic that exists as it is, and count it as done")
        .action(create),
    )
    .addCommand(
      changingVerb("add-partitions", "give a topic more partitions", "pontoon topics add-partitions orders --total 24")
        .argument("<topic>")
        .requiredOption("--total <COUNT>", "how many it is to have in all", natural)
        .addOption(assignment("each new partition's brokers"))
        .action(addPartitions),
    )
    .addCommand(
      changingVerb("delete", "delete topics, and all their records", "pontoon topics delete orders payments")
        .argument("<topic...>")
        .option("--if-exists", "count a topic that does not exist as done")
        .action(remove),
    );
}

function parseAssignment(text: string): Assignment {
  if (/^\d+([:,]\d+)*$/.test(text)) return text.split(",").map((ids) => ids.split(":").map(natural));
  throw new InvalidArgumentError("Put colons between a partition's brokers, and commas between partitions.");
}

async function describe(name: string, flags: RemoteFlags): Promise<void> {
  const client = await connect(flags);
  const { topics, failures } = await client.describeTopics([name]);
  const [topic] = topics;
  if (!topic) {
    const kind = failures[0]?.error === "TOPIC_AUTHORIZATION_FAILED" ? "refused" : "failed";
    throw new OperatorError(`Cannot describe ${name}: ${failures[0]?.message}`, "See `pontoon topics list`.", kind);
  }
  // Describing a topic does not imply the right to read its configs.
  const configs = await client.describeConfigs({ topic: name }).catch((error: unknown) => {
    if (error instanceof OperatorError && error.kind === "refused") return null;
    throw error;
  });
  const configLine = ({ key, value }: ConfigEntry, index: number): string[] => [
    index ? "" : "Configs",
    `${key}=${value}`,
  ];
  const lines = table([
    ["Topic", name],
    ["Id", topic.id],
    ["Partitions", `${topic.partitions} (${topic.underReplicated} under-replicated, ${topic.offline} offline)`],
    ...(configs?.map(configLine) ?? [["Configs", "hidden by the ACLs"]]),
  ]);
  const before = { value: { topic, configs }, lines: [...lines, ""] };
  await reportList(flags, PARTITIONS, client.listPartitions({ topic: name }), before);
}

async function create(names: string[], flags: CreateFlags): Promise<void> {
  const { partitions, replicationFactor, assignment, config: configs = {} } = flags;
  const specOf = (name: string) => ({ name, partitions, replicationFactor, assignment, configs });
  const client = await connect(flags);
  const plan = await client.createTopics([...new Set(names)].map(specOf), { validateOnly: true });
  const results = plan.results.filter(({ ok }) => !ok);
  const accepted = plan.topics.map(({ name }) => specOf(name));
  if (accepted.length > 0) {
    await confirm(flags, [
      `${count(accepted.length, "topic")} will be created:`,
      ...itemLines(plan.topics, shapeOf),
      ...Object.entries(configs).map(([key, value]) => `  with ${key}=${value}`),
    ]);
  }
  const created = await client.createTopics(accepted);
  const tolerated = flags.ifNotExists ? "TOPIC_ALREADY_EXISTS" : undefined;
  const all = [...created.results, ...results].map((result) => tolerate(result, tolerated, "already exists"));
  reportResults(flags, all, "created", { topics: created.topics });
}

async function addPartitions(
  name: string,
  flags: RemoteFlags & { readonly total: number; readonly assignment?: Assignment },
): Promise<void> {
  const { total, assignment } = flags;
  const client = await connect(flags);
  const results = await checkThenChange(
    flags,
    (options) => client.addPartitions(name, total, { ...options, assignment }),
    async () => [
      `${name} will go from ${(await client.describeTopics([name])).topics[0]?.partitions} to ${total} partitions.`,
      "This cannot be undone, and records with the same key may go to another partition from now on.",
    ],
  );
  reportResults(flags, results, `has ${count(total, "partition")}`);
}

async function remove(names: string[], flags: RemoteFlags & { readonly ifExists?: boolean }): Promise<void> {
  const client = await connect(flags);
  const { topics, failures } = await client.describeTopics([...new Set(names)]);
  if (topics.length > 0) {
    await confirm(flags, [
      `${count(topics.length, "topic")} will be deleted, with every record. This cannot be undone:`,
      ...itemLines(topics, shapeOf),
      ...topics.filter(({ internal }) => internal).map(({ name }) => `Kafka itself keeps state in ${name}.`),
    ]);
  }
  const tolerated = flags.ifExists ? "UNKNOWN_TOPIC_OR_PARTITION" : undefined;
  const missing = failures.map((result) => tolerate(result, tolerated, "does not exist"));
  reportResults(flags, [...(await client.deleteTopics(topics)), ...missing], "deleted");
}

function shapeOf({ name, partitions, replicationFactor }: Topic): string {
  return `${name}: ${count(partitions, "partition")} of ${count(replicationFactor, "replica")}`;
}

function tolerate(result: Result, error: string | undefined, message: string): Result {
  return result.error === error ? { ...result, ok: true, error: "", message } : result;
}
