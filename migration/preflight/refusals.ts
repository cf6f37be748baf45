// How the swaps of a broker and of a controller say no.
import { OperatorError } from "../../src/base/errors.ts";

const MAX_NAMES_SHOWN = 5;

export function someOf(names: readonly string[]): string {
  const more = names.length - MAX_NAMES_SHOWN;
  return names.slice(0, MAX_NAMES_SHOWN).join(", ") + (more > 0 ? ` and ${more} more` : "");
}

export function refusal(message: string, fix: string): OperatorError {
  return new OperatorError(message, fix, "refused");
}

export function stillRunning(role: "Broker" | "Controller", nodeId: number, directory: string): OperatorError {
  return refusal(
    `${role} ${nodeId} is still running: it holds the lock in ${directory}.`,
    `Stop the ${role.toLowerCase()} first, or preview the change with --dry-run.`,
  );
}
