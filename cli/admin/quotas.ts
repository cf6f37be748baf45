import { Command, InvalidArgumentError, Option } from "commander";
import { OperatorError } from "../../src/base/errors.ts";
import type { Edit } from "../../src/control/admin-client.ts";
import type { Quota, QuotaEntity } from "../../src/control/messages.ts";
import { describeEntity } from "../../src/control/quota-names.ts";
import type { RemoteFlags } from "../remote.ts";
import { type Listing, reportList } from "./list.ts";
import { changingVerb, checkThenChange, collect, connect, readingVerb, reportResults } from "./verb.ts";

const QUOTAS: Listing<Quota> = {
  name: "quotas",
  columns: {
    USER: ({ entity }) => entity?.user ?? "",
    "CLIENT-ID": ({ entity }) => entity?.clientId ?? "",
    IP: ({ entity }) => entity?.ip ?? "",
    LIMITS: ({ limits }) => limits.map(({ key, value }) => `${key}=${value}`).join(" "),
  },
};

type Limits = Readonly<Record<string, number>>;

interface Flags extends RemoteFlags {
  readonly forUser?: string;
  readonly forClient?: string;
  readonly forIp?: string;
}

export function quotasCommand(): Command {
  return new Command("quotas")
    .addCommand(
      withEntity(readingVerb("list", "list quotas", "pontoon quotas list")).action(async (flags: Flags) =>
        reportList(flags, QUOTAS, (await connect(flags)).listQuotas(entityOf(flags))),
      ),
    )
    .addCommand(
      withEntity(
        changingVerb(
          "set",
          "set limits",
          "pontoon quotas set --for-user alice producer_byte_rate=1048576",
          "pontoon quotas set --for-ip '<default>' connection_creation_rate=20",
        ),
      )
        .argument("<key=value...>", "by Kafka's keys, such as consumer_byte_rate", addLimit)
        .action((set: Limits, flags: Flags) => alter(flags, { set })),
    )
    .addCommand(
      withEntity(changingVerb("unset", "remove limits", "pontoon quotas unset --for-user alice producer_byte_rate"))
        .argument("<key...>")
        .action((keys: string[], flags: Flags) => alter(flags, { unset: [...new Set(keys)] })),
    );
}

function withEntity(verb: Command): Command {
  return verb
    .option("--for-user <NAME>", "of this user; <default> is every user without a quota of its own")
    .option("--for-client <ID>", "of this client id, or <default>")
    .addOption(new Option("--for-ip <IP>", "of this address, or <default>").conflicts(["forUser", "forClient"]));
}

function entityOf({ forUser: user, forClient: clientId, forIp: ip }: Flags): QuotaEntity {
  return { user, clientId, ip };
}

function addLimit(text: string, earlier: Limits = {}): Limits {
  const [, key, value] = /^([^=]+)=(\d+(?:\.\d+)?)$/.exec(text) ?? [];
  if (key === undefined) throw new InvalidArgumentError("Write it as KEY=NUMBER.");
  return { ...earlier, [key]: Number(value) };
}

async function alter(flags: Flags, edit: Edit<number>): Promise<void> {
  const entity = entityOf(flags);
  const name = describeEntity(entity);
  if (!name) throw new OperatorError("No entity is named.", "Give --for-user, --for-client or --for-ip.", "usage");
  const client = await connect(flags);
  const describe = async (): Promise<string[]> => {
    const quota = (await collect(client.listQuotas(entity))).find((each) => describeEntity(each.entity ?? {}) === name);
    const line = (key: string, value?: number): string =>
      `  ${key}: ${quota?.limits.find((limit) => limit.key === key)?.value ?? "(not set)"} -> ${value ?? "(not set)"}`;
    return [
      `The quota of ${name} will change:`,
      ...Object.entries(edit.set ?? {}).map(([key, value]) => line(key, value)),
      ...(edit.unset ?? []).map((key) => line(key)),
    ];
  };
  const results = await checkThenChange(
    flags,
    (options) => client.alterQuota(entity, { ...edit, ...options }),
    describe,
  );
  reportResults(flags, results, "changed");
}
