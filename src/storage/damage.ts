import { OperatorError } from "../base/errors.ts";

/** Data that was once durable is wrong or gone. Cutting it away could lose what was acknowledged, so the node stops. */
export function damaged(path: string, problem: string): OperatorError {
  return new OperatorError(
    `${path} is damaged: ${problem}. Nothing was removed.`,
    "Check the disk. If the other nodes are healthy, move this node's data directory aside and start it again: " +
      "it copies the log from them. Otherwise move it aside and give it to `pontoon quorum restore --from`.",
  );
}
