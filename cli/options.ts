// Flags and help text that several verbs share.
import { Option } from "commander";

export function jsonOption(): Option {
  return new Option("--json", "print the result as JSON");
}

export function yesOption(): Option {
  return new Option("-y, --yes", "do not ask before making the change");
}

/** For `addHelpText("after", ...)`. Each argument is one command line. */
export function examples(...commands: readonly string[]): string {
  return `\nExamples:\n${commands.map((command) => `  ${command}`).join("\n")}`;
}
