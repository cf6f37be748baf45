// The znodes through which the `--zookeeper` tools ask the controller to move replicas and leaders.
import { z } from "zod";
import { decodeJson, encodeJson } from "./json.ts";

const partitionSchema = z.object({ topic: z.string(), partition: z.int32() });
const moveSchema = partitionSchema.extend({ replicas: z.array(z.int32()) });
const electionsSchema = z.object({ partitions: z.array(partitionSchema) });
const movesSchema = z.object({ partitions: z.array(moveSchema) });

export type RequestedMove = z.infer<typeof moveSchema>;

export function decodeRequestedElections(path: string, data: Buffer): z.infer<typeof partitionSchema>[] {
  return lastOfEach(decodeJson(path, data, electionsSchema).partitions);
}

export function decodeRequestedMoves(path: string, data: Buffer): RequestedMove[] {
  return lastOfEach(decodeJson(path, data, movesSchema).partitions);
}

export function encodeRequestedMoves(partitions: readonly RequestedMove[]): Buffer {
  return encodeJson({ version: 1, partitions });
}

function lastOfEach<Entry extends z.infer<typeof partitionSchema>>(entries: readonly Entry[]): Entry[] {
  return [...new Map(entries.map((entry) => [`${entry.partition}/${entry.topic}`, entry])).values()];
}
