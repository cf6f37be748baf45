import { Command, Option } from "commander";
import { OperatorError } from "../../src/base/errors.ts";
import { splitList } from "../../src/base/settings.ts";
import type { AdminClient } from "../../src/control/admin-client.ts";
import type { Acl, AclDraft } from "../../src/control/messages.ts";
import { confirm } from "../confirm.ts";
import { count } from "../output.ts";
import type { RemoteFlags } from "../remote.ts";
import { type Listing, reportList } from "./list.ts";
import { changingVerb, collect, connect, itemLines, readingVerb, reportResults } from "./verb.ts";

const ACLS: Listing<Acl> = {
  name: "acls",
  columns: {
    TYPE: ({ resourceType }) => resourceType,
    RESOURCE: ({ resourceName }) => resourceName,
    PATTERN: ({ pattern }) => pattern,
    PRINCIPAL: ({ principal }) => principal,
    HOST: ({ host }) => host,
    OPERATION: ({ operation }) => operation,
    PERMISSION: ({ permission }) => permission,
  },
};

/** Each flag's resource type, by commander's name for the flag. */
const RESOURCES = {
  topic: ["Topic", "--topic <NAME>", "on this topic; * is every topic"],
  group: ["Group", "--group <NAME>", "on this consumer group"],
  transactionalId: ["TransactionalId", "--transactional-id <ID>", "on this transactional id"],
  token: ["DelegationToken", "--token <ID>", "on this delegation token"],
  tokenOwner: ["User", "--token-owner <PRINCIPAL>", "on the delegation tokens of this principal"],
  cluster: ["Cluster", "--cluster", "on the cluster"],
} as const;

type ResourceFlag = keyof typeof RESOURCES;

interface Flags extends RemoteFlags, Partial<Record<ResourceFlag, string | true>> {
  readonly prefixed?: boolean;
  readonly principal?: string;
  readonly host?: string;
  readonly operation?: readonly string[];
  readonly deny?: boolean;
}

export function aclsCommand(): Command {
  const example = "--topic orders --principal User:alice --operation read,describe";
  return new Command("acls")
    .addCommand(
      withAclFlags(
        readingVerb("list", "list ACLs; for a resource, all that apply to it", "pontoon acls list --topic orders"),
      ).action(async (flags: Flags) => {
        const filter = { ...filterOf(flags, "Match"), permission: flags.deny ? "Deny" : "" };
        await reportList(flags, ACLS, await matching(flags, await connect(flags), filter));
      }),
    )
    .addCommand(withAclFlags(changingVerb("add", "add ACLs", `pontoon acls add ${example}`)).action(add))
    .addCommand(
      withAclFlags(
        changingVerb(
          "remove",
          "remove the ACLs that match: allowing ones, unless --deny",
          `pontoon acls remove ${example}`,
        ),
      ).action(remove),
    );
}

function withAclFlags(verb: Command): Command {
  for (const [name, [, flag, description]] of Object.entries(RESOURCES)) {
    verb.addOption(new Option(flag, description).conflicts(Object.keys(RESOURCES).filter((other) => other !== name)));
  }
  const operations = (text: string, earlier: string[] = []): string[] => [...earlier, ...splitList(text)];
  return verb
    .option("--prefixed", "on every resource whose name begins so")
    .option("--principal <TYPE:NAME>", "for this principal, such as User:alice or User:*")
    .option("--host <IP>", "from this address; a new ACL's default is *")
    .option("--operation <NAME,...>", "such as read, write, describe, alter-configs or all", operations)
    .option("--deny", "ACLs that deny");
}

/** `pattern` is for a resource that is named without --prefixed. */
function filterOf(flags: Flags, pattern: "Literal" | "Match"): AclDraft {
  const { principal, host, prefixed, deny } = flags;
  const flag = (Object.keys(RESOURCES) as ResourceFlag[]).find((each) => flags[each] !== undefined);
  const name = flag && flags[flag];
  // To the controller an empty field matches anything, which an unset shell variable must not come to mean.
  if ([name, principal, host].includes("") || flags.operation?.length === 0) {
    throw new OperatorError("A flag has an empty value.", "Give it one, or leave the flag out.", "usage");
  }
  return {
    resourceType: flag && RESOURCES[flag][0],
    resourceName: name === true ? "kafka-cluster" : name,
    pattern: prefixed ? "Prefixed" : flag && pattern,
    principal,
    host,
    permission: deny ? "Deny" : "Allow",
  };
}

async function matching(flags: Flags, client: AdminClient, filter: AclDraft): Promise<Acl[]> {
  const lists = [...new Set(flags.operation ?? [""])].map((operation) => client.listAcls({ ...filter, operation }));
  return (await Promise.all(lists.map(collect))).flat();
}

async function add(flags: Flags): Promise<void> {
  const filter = filterOf(flags, "Literal");
  if (!filter.resourceType || !flags.principal || !flags.operation) {
    const fix = "Give --principal, --operation, and a resource such as --topic NAME.";
    throw new OperatorError("The ACL is not complete.", fix, "usage");
  }
  const { describeAcl, namedAcl, numberedAcl } = await import("../../src/control/acl-names.ts");
  const acls = flags.operation.map((operation) =>
    namedAcl(numberedAcl({ ...filter, host: flags.host ?? "*", operation })),
  );
  const client = await connect(flags);
  await confirm(flags, [`${count(acls.length, "ACL")} will be added:`, ...itemLines(acls, describeAcl)]);
  reportResults(flags, await client.createAcls(acls), "added");
}

async function remove(flags: Flags): Promise<void> {
  const filter = filterOf(flags, "Literal");
  if (!filter.resourceType && !flags.principal) {
    throw new OperatorError("That would match nearly every ACL.", "Give a resource, or --principal.", "usage");
  }
  const { describeAcl } = await import("../../src/control/acl-names.ts");
  const client = await connect(flags);
  const acls = await matching(flags, client, filter);
  if (acls.length > 0)
    await confirm(flags, [`${count(acls.length, "ACL")} will be removed:`, ...itemLines(acls, describeAcl)]);
  reportResults(flags, await client.deleteAcls(acls), "removed");
}
