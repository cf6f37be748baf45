import { readFileSync } from "node:fs";
import { Command } from "commander";
import { packagePath } from "../src/base/package.ts";
import { examples } from "./examples.ts";

// A verb's file is loaded only when it is named, and its heavy modules only in its action, so that `--help` is quick.
const VERBS: Readonly<Record<string, { readonly description: string; load(): Promise<Command> }>> = {
  rehearse: {
    description: "migrate a throwaway Kafka cluster on this machine, under traffic, and report",
    load: async () => (await import("./rehearse.ts")).rehearseCommand(),
  },
  dev: {
    description: "run a cluster without ZooKeeper on this machine, until it is stopped",
    load: async () => (await import("./dev.ts")).devCommand(),
  },
  start: {
    description: "run one node, a controller or a broker or both, until it is stopped",
    load: async () => (await import("./start.ts")).startCommand(),
  },
  migrate: {
    description: "move a cluster off ZooKeeper, or back",
    load: async () => (await import("./migrate/migrate.ts")).migrateCommand(),
  },
  topics: {
    description: "list, describe, create, grow and delete topics",
    load: async () => (await import("./admin/topics.ts")).topicsCommand(),
  },
  configs: {
    description: "read and change the dynamic configs of topics and brokers",
    load: async () => (await import("./admin/configs.ts")).configsCommand(),
  },
  partitions: {
    description: "list partitions, move them, and elect their leaders",
    load: async () => (await import("./admin/partitions.ts")).partitionsCommand(),
  },
  brokers: {
    description: "list brokers, and forget one that has left",
    load: async () => (await import("./admin/brokers.ts")).brokersCommand(),
  },
  quorum: {
    description: "show the controllers, raise feature levels, and back up or restore their log",
    load: async () => (await import("./admin/quorum.ts")).quorumCommand(),
  },
  acls: {
    description: "list, add and remove ACLs",
    load: async () => (await import("./admin/acls.ts")).aclsCommand(),
  },
  quotas: {
    description: "list and change client quotas",
    load: async () => (await import("./admin/quotas.ts")).quotasCommand(),
  },
  users: {
    description: "list, set and delete SCRAM users, and list delegation tokens",
    load: async () => (await import("./admin/users.ts")).usersCommand(),
  },
};

/** The verbs that are not wanted have only their names and descriptions. */
export async function pontoonCommand(wanted: readonly string[] = Object.keys(VERBS)): Promise<Command> {
  const { version, description } = JSON.parse(readFileSync(packagePath("package.json"), "utf8"));
  const pontoon = new Command("pontoon").description(description).version(version).enablePositionalOptions();
  for (const [name, verb] of Object.entries(VERBS)) {
    pontoon.addCommand((wanted.includes(name) ? await verb.load() : new Command(name)).description(verb.description));
  }
  return pontoon.addHelpText(
    "after",
    examples("pontoon rehearse", "pontoon migrate check --config server.properties", "pontoon migrate start --help"),
  );
}
