// A file of moves, as Apache's kafka-reassign-partitions writes and reads it.
import { z } from "zod";
import { messageOf, OperatorError } from "../../src/base/errors.ts";
import type { Move } from "../../src/control/messages.ts";
import { readInput } from "../input.ts";

const Id = z.int32().min(0);
const Plan = z.object({
  partitions: z.array(
    z.object({
      topic: z.string(),
      partition: Id,
      replicas: z.array(Id),
      log_dirs: z.array(z.literal("any", "moves between log directories need kafka-reassign-partitions")).optional(),
    }),
  ),
});

export function readPlan(file: string): Move[] {
  const text = readInput(file, "--file");
  try {
    return Plan.parse(JSON.parse(text)).partitions.map(({ topic, partition, replicas }) => ({
      topic,
      partition,
      replicas,
    }));
  } catch (error) {
    const [issue] = error instanceof z.ZodError ? error.issues : [];
    throw new OperatorError(
      `${file} is not a plan: ${issue ? `${issue.path.join(".")}: ${issue.message}` : messageOf(error)}.`,
      'Write it as {"partitions": [{"topic": "orders", "partition": 0, "replicas": [1, 2]}]}.',
      "usage",
    );
  }
}
