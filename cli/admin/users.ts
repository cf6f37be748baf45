import { Command, Option } from "commander";
import { OperatorError } from "../../src/base/errors.ts";
import type { AdminClient } from "../../src/control/admin-client.ts";
import type { Result, Token, User } from "../../src/control/messages.ts";
import type { ScramName } from "../../src/security/sasl/scram.ts";
import { confirm } from "../confirm.ts";
import { wholeNumber } from "../options.ts";
import type { RemoteFlags } from "../remote.ts";
import { type Listing, reportList } from "./list.ts";
import { changingVerb, collect, connect, readingVerb, reportResults } from "./verb.ts";

const MECHANISMS: readonly ScramName[] = ["SCRAM-SHA-256", "SCRAM-SHA-512"];
const PASSWORD_FLAG = "--new-password-file";

const USERS: Listing<User> = {
  name: "users",
  columns: { USER: ({ name }) => name, MECHANISM: ({ mechanism }) => mechanism, ITERATIONS: (user) => user.iterations },
};

const TOKENS: Listing<Token> = {
  name: "tokens",
  columns: {
    TOKEN: ({ id }) => id,
    OWNER: ({ owner }) => owner,
    EXPIRES: ({ expires }) => expires,
    RENEWERS: ({ renewers }) => renewers,
  },
};

interface Flags extends RemoteFlags {
  readonly mechanism?: ScramName;
  readonly iterations?: number;
  readonly newPasswordFile?: string;
}

export function usersCommand(): Command {
  const mechanism = (): Option => new Option("--mechanism <NAME>", "only for this mechanism").choices(MECHANISMS);
  return new Command("users")
    .addCommand(
      readingVerb("list", "list each user's credentials", "pontoon users list").action(async (flags) =>
        reportList(flags, USERS, (await connect(flags)).listUsers()),
      ),
    )
    .addCommand(
      changingVerb(
        "set",
        "create a user for both mechanisms, or change the password of those it has",
        "pontoon users set alice",
        "pontoon users set alice --yes < password.txt",
      )
        .argument("<name>")
        .addOption(mechanism())
        .option("--iterations <COUNT>", "of hashing; by default as before, or 4096", wholeNumber(4_096, 16_384))
        .option(`${PASSWORD_FLAG} <FILE>`, "the password; otherwise it is asked for, or read from stdin")
        .action(set),
    )
    .addCommand(
      changingVerb("delete", "delete a user's credentials", "pontoon users delete alice")
        .argument("<name>")
        .addOption(mechanism())
        .action(remove),
    )
    .addCommand(
      readingVerb("tokens", "list delegation tokens, without their secrets", "pontoon users tokens").action(
        async (flags) => reportList(flags, TOKENS, (await connect(flags)).listTokens()),
      ),
    );
}

async function credentialsOf(client: AdminClient, name: string): Promise<User[]> {
  if (name === "") throw new OperatorError("The user's name is empty.", "Give a name.", "usage");
  return collect(client.listUsers({ name }));
}

async function set(name: string, flags: Flags): Promise<void> {
  const client = await connect(flags);
  const held = await credentialsOf(client, name);
  const heldFor = (wanted: ScramName): User | undefined => held.find(({ mechanism }) => mechanism === wanted);
  // Changing only one of a user's credentials would leave the old password working.
  const mechanisms = flags.mechanism ? [flags.mechanism] : MECHANISMS.filter((each) => !held.length || heldFor(each));
  const password = await newPassword(name, flags);
  await confirm(
    flags,
    mechanisms.map((each) => `The ${each} credential of ${name} will be ${heldFor(each) ? "replaced" : "created"}.`),
  );
  const results: Result[] = [];
  for (const mechanism of mechanisms) {
    const iterations = flags.iterations ?? heldFor(mechanism)?.iterations;
    results.push(...(await client.setUser({ name, password, mechanism, iterations })));
  }
  reportResults(flags, results, "set");
}

async function newPassword(name: string, { newPasswordFile }: Flags): Promise<string> {
  const { askSecret, passwordIn } = await import("../input.ts");
  if (newPasswordFile !== undefined || !process.stdin.isTTY) return passwordIn(newPasswordFile ?? "-", PASSWORD_FLAG);
  const password = await askSecret(`New password for ${name}: `, PASSWORD_FLAG);
  if (password === (await askSecret("Once more: ", PASSWORD_FLAG))) return password;
  throw new OperatorError("The two passwords differ. Nothing was changed.", "Run the command again.");
}

async function remove(name: string, flags: Flags): Promise<void> {
  const client = await connect(flags);
  const held = (await credentialsOf(client, name)).filter(
    ({ mechanism }) => mechanism === (flags.mechanism ?? mechanism),
  );
  if (held.length === 0) {
    throw new OperatorError(`${name} has no ${flags.mechanism ?? "SCRAM"} credential.`, "See `pontoon users list`.");
  }
  await confirm(flags, [
    ...held.map(({ mechanism }) => `The ${mechanism} credential of ${name} will be deleted.`),
    "Its ACLs, quotas and open connections stay.",
  ]);
  const results: Result[] = [];
  for (const user of held) results.push(...(await client.deleteUser(user)));
  reportResults(flags, results, "deleted");
}
