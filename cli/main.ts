#!/usr/bin/env node
import { type Command, CommanderError } from "commander";
import { OperatorError, systemCodeOf } from "../src/base/errors.ts";
import { pontoonCommand } from "./commands.ts";
import { EXIT_CODES } from "./exit-codes.ts";
import { progress, report } from "./output.ts";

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
  await throwOnWrongUsage(await pontoonCommand(process.argv.slice(2)), "pontoon").parseAsync();
} catch (error) {
  process.exitCode = explain(error);
}
