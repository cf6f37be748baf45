import { createInterface } from "node:readline";
import { OperatorError } from "../src/base/errors.ts";
import { progress } from "./output.ts";

/** Shows the change on stderr, and returns only if the operator agrees to it or gave `--yes`. */
export async function confirm(flags: { readonly yes?: boolean }, change: readonly string[]): Promise<void> {
  progress(...change);
  if (flags.yes) return;
  if (!process.stdin.isTTY) {
    throw new OperatorError(
      "This change needs confirmation, and there is no terminal to ask on. Nothing was changed.",
      "Run the command again with --yes.",
      "usage",
    );
  }
  if (!/^y(es)?$/i.test((await ask("Go ahead? [y/N] ")).trim())) {
    throw new OperatorError("Cancelled. Nothing was changed.", "To go ahead, run the command again and answer y.");
  }
}

/** Ctrl-C and the end of input are empty answers. */
function ask(question: string): Promise<string> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  return new Promise((resolve) => {
    const unanswered = (): void => {
      progress("");
      resolve("");
    };
    terminal.on("close", unanswered).question(question, (answer) => {
      terminal.off("close", unanswered).close();
      resolve(answer);
    });
  });
}
