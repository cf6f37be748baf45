import { Command, Option } from "commander";
import { OperatorError } from "../../src/base/errors.ts";
import { didYouMean } from "../../src/base/nearest.ts";
import type { Edit } from "../../src/control/admin-client.ts";
import type { ConfigEntry, ConfigResource } from "../../src/control/messages.ts";
import { progress } from "../output.ts";
import type { RemoteFlags } from "../remote.ts";
import { type Listing, reportList } from "./list.ts";
import {
  addPair,
  changingVerb,
  checkThenChange,
  connect,
  natural,
  type Pairs,
  readingVerb,
  reportResults,
} from "./verb.ts";

const HIDDEN = "(hidden)";
const CONFIGS: Listing<ConfigEntry> = {
  name: "configs",
  columns: { KEY: ({ key }) => key, SOURCE: ({ source }) => source, VALUE: shownValue },
};

interface Flags extends RemoteFlags, ConfigResource {
  readonly all?: boolean;
  readonly file?: string;
}

export function configsCommand(): Command {
  return new Command("configs")
    .addCommand(
      withResource(readingVerb("get", "show the configs that are set", "pontoon configs get --topic orders"))
        .argument("[key...]", "only these keys, whether set or inherited")
        .option("--all", "also the keys that are inherited")
        .action(get),
    )
    .addCommand(
      withResource(
        changingVerb("set", "set configs, all or none", "pontoon configs set --topic orders retention.ms=86400000"),
      )
        .argument("[key=value...]", "what to set", addPair, {})
        .option("--file <FILE>", "also set the keys of this .properties file, as is right for secrets")
        .action(set),
    )
    .addCommand(
      withResource(
        changingVerb(
          "unset",
          "remove configs, so that their defaults apply",
          "pontoon configs unset --cluster log.retention.ms",
        ),
      )
        .argument("<key...>")
        .action((keys: string[], flags: Flags) => alter(flags, { unset: [...new Set(keys)] })),
    );
}

function withResource(verb: Command): Command {
  return verb
    .addOption(new Option("--topic <NAME>", "of this topic").conflicts(["broker", "cluster"]))
    .addOption(new Option("--broker <ID>", "of this broker").argParser(natural).conflicts("cluster"))
    .option("--cluster", "of all brokers");
}

function resourceOf({ topic, broker, cluster }: Flags): ConfigResource {
  if (topic !== undefined || broker !== undefined || cluster) return { topic, broker, cluster };
  throw new OperatorError("No resource is named.", "Give --topic NAME, --broker ID or --cluster.", "usage");
}

function shownValue({ value, sensitive }: ConfigEntry): string {
  return sensitive ? HIDDEN : value;
}

async function get(keys: string[], flags: Flags): Promise<void> {
  const resource = resourceOf(flags);
  const all = await (await connect(flags)).describeConfigs(resource, { inherited: flags.all || keys.length > 0 });
  const unknown = keys.find((key) => !all.some((entry) => entry.key === key));
  if (unknown !== undefined)
    throw new OperatorError(
      `There is no config ${unknown}.${didYouMean(
        unknown,
        all.map(({ key }) => key),
      )}`,
      "See the keys with --all.",
    );
  const shown = all.filter(({ key }) => keys.length === 0 || keys.includes(key));
  await reportList(flags, CONFIGS, shown);
  if (shown.some(({ source }) => source === "default")) {
    progress("A default is Kafka's. Where a broker's own file sets the key, that value counts instead.");
  }
}

async function set(pairs: Pairs, flags: Flags): Promise<void> {
  const { readProperties } = await import("../../src/base/properties.ts");
  const all = { ...(flags.file ? Object.fromEntries(readProperties(flags.file)) : {}), ...pairs };
  if (Object.keys(all).length > 0) return alter(flags, { set: all });
  throw new OperatorError("There is nothing to set.", "Give KEY=VALUE, or --file.", "usage");
}

async function alter(flags: Flags, edit: Edit<string>): Promise<void> {
  const resource = resourceOf(flags);
  const client = await connect(flags);
  const describe = async (): Promise<string[]> => {
    const { isSensitiveBrokerKey } = await import("../../src/admin/dynamic-settings.ts");
    const entries = await client.describeConfigs(resource, { inherited: true });
    const line = (key: string, value: string | undefined): string => {
      const now = entries.find((entry) => entry.key === key);
      const next = flags.topic === undefined && isSensitiveBrokerKey(key) ? HIDDEN : value;
      const before = now && now.source !== "default" ? `${shownValue(now)} (${now.source})` : "(not set)";
      return `  ${key}: ${before} -> ${value === undefined ? "(not set)" : next}`;
    };
    const owner = flags.topic ?? (flags.cluster ? "all brokers" : `broker ${flags.broker}`);
    return [
      `The config of ${owner} will change:`,
      ...Object.entries(edit.set ?? {}).map(([key, value]) => line(key, value)),
      ...(edit.unset ?? []).map((key) => line(key, undefined)),
    ];
  };
  const results = await checkThenChange(
    flags,
    (options) => client.alterConfigs(resource, { ...edit, ...options }),
    describe,
  );
  reportResults(flags, results, "changed");
}
