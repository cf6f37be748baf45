#!/usr/bin/env node
import { readFileSync } from "node:fs";
import { Command, CommanderError } from "commander";
import { OperatorError, systemCodeOf } from "../src/base/errors.ts";
import { packagePath } from "../src/base/package.ts";
import { devCommand } from "./dev.ts";
import { EXIT_CODES } from "./exit-codes.ts";
import { backupCommand } from "./migrate/backup.ts";
import { brokerCommand } from "./migrate/broker.ts";
import { checkCommand } from "./migrate/check.ts";
import { finalizeCommand } from "./migrate/finalize.ts";
import { initCommand } from "./migrate/init.ts";
import { releaseCommand } from "./migrate/release.ts";
import { restoreCommand } from "./migrate/restore.ts";
import { rollbackCommand } from "./migrate/rollback.ts";
import { migrateStartCommand } from "./migrate/start.ts";
import { statusCommand } from "./migrate/status.ts";
import { verifyCommand } from "./migrate/verify.ts";
import { examples } from "./options.ts";
import { progress, report } from "./output.ts";
import { rehearseCommand } from "./rehearse.ts";
import { startCommand } from "./start.ts";

// Each verb loads its heavy modules inside its action, so that `--help` is quick.
const VERBS: (() => Command)[] = [rehearseCommand, devCommand, startCommand];
const MIGRATE_VERBS: (() => Command)[] = [
  checkCommand,
  initCommand,
  migrateStartCommand,
  statusCommand,
  verifyCommand,
  brokerCommand,
  rollbackCommand,
  releaseCommand,
  finalizeCommand,
  backupCommand,
  restoreCommand,
];

function pontoonCommand(): Command {
  const { version, description } = JSON.parse(readFileSync(packagePath("package.json"), "utf8"));
  const migrate = new Command("migrate").description("move a cluster off ZooKeeper, or back");
  for (const verb of MIGRATE_VERBS) migrate.addCommand(verb());
  const pontoon = new Command("pontoon").description(description).version(version).enablePositionalOptions();
  for (const verb of VERBS) pontoon.addCommand(verb());
  return pontoon
    .addCommand(migrate)
    .addHelpText(
      "after",
      examples("pontoon rehearse", "pontoon migrate check --config server.properties", "pontoon migrate start --help"),
    );
}

/** Commander would exit with 1 on wrong usage, and a command does not inherit settings from the one it is added to. */
function throwOnWrongUsage(command: Command, path: string): Command {
  for (const child of command.commands) throwOnWrongUsage(child, `${path} ${child.name()}`);
  return command
    .exitOverride((error) => {
      // These have printed help or the version, and need no message.
      if (error.exitCode === 0 || error.code === "commander.help") throw error;
      const message = error.message.replace(/^error: /, "").replaceAll("\n", " ");
      throw new OperatorError(message, `See \`${path} --help\`.`, "usage");
    })
    .configureOutput({ outputError: () => {} });
}

/** Tells the operator what went wrong, and returns the exit code. Anything else is a bug, and keeps its stack trace. */
function explain(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : EXIT_CODES.usage;
  if (!(error instanceof OperatorError)) throw error;
  const { kind, message, fix } = error;
  progress(`Error: ${message}`, `Fix: ${fix}`);
  report({ json: process.argv.includes("--json") }, { error: { kind, message, fix } }, []);
  return EXIT_CODES[kind];
}

// A reader that leaves early, such as `head`, must not cut short a change or its clean-up.
for (const stream of [process.stdout, process.stderr]) {
  stream.on("error", (error) => {
    if (systemCodeOf(error) !== "EPIPE") throw error;
  });
}

try {
  await throwOnWrongUsage(pontoonCommand(), "pontoon").parseAsync();
} catch (error) {
  process.exitCode = explain(error);
}
