// Files and passwords that a verb reads. A password never comes from the arguments, which other users can see.
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { Writable } from "node:stream";
import { messageOf, OperatorError } from "../src/base/errors.ts";

const STDIN = 0;

/** `-` is the standard input. */
export function readInput(file: string, flag: string): string {
  try {
    return readFileSync(file === "-" ? STDIN : file, "utf8");
  } catch (error) {
    throw new OperatorError(
      `Cannot read ${file}: ${messageOf(error)}.`,
      `Give ${flag} a file that you can read.`,
      "usage",
    );
  }
}

/** All of the file but a last line end. */
export function passwordIn(file: string, flag: string): string {
  const password = readInput(file, flag).replace(/\r?\n$/, "");
  if (password !== "") return password;
  const source = file === "-" ? "The standard input" : file;
  throw new OperatorError(`${source} holds no password.`, `Give ${flag} a file that holds one.`, "usage");
}

/** Asks on the terminal, without echo. */
export async function askSecret(question: string, flag: string): Promise<string> {
  if (!process.stdin.isTTY) {
    throw new OperatorError("A password is needed, and there is no terminal to ask on.", `Give ${flag}.`, "usage");
  }
  const nowhere = new Writable({ write: (_chunk, _encoding, next) => next() });
  const terminal = createInterface({ input: process.stdin, output: nowhere, terminal: true, historySize: 0 });
  process.stderr.write(question);
  const answer = await new Promise<string>((resolve) => terminal.on("line", resolve).on("close", () => resolve("")));
  terminal.close();
  process.stderr.write("\n");
  if (answer !== "") return answer;
  throw new OperatorError("No password was given. Nothing was changed.", "Run the command again, and type it.");
}
