import { OperatorError } from "../../base/errors.ts";
import { groupBy } from "../../base/group-by.ts";
import { ErrorCode } from "../../protocol/error-codes.ts";
import { AlterPartitionReassignments } from "../../protocol/messages/alter-partition-reassignments.ts";
import { ResourceType } from "../../protocol/messages/describe-configs.ts";
import { ElectionType, ElectLeaders } from "../../protocol/messages/elect-leaders.ts";
import type { Move, PartitionId, Result } from "../messages.ts";
import { PARTITIONS } from "../methods.ts";
import { type ControlService, READS_ITEMS, unary } from "../service.ts";
import { editConfigs } from "./configs.ts";
import { listPartitions } from "./list-topics.ts";
import { done, invalidRequest, resultOf, unlessRepeated } from "./results.ts";
import type { OpenSession, Session } from "./session.ts";
import { throttling, unthrottling } from "./throttles.ts";

export function partitionService(open: OpenSession): ControlService {
  return {
    name: "pontoon.v1.PartitionService",
    methods: [
      unary(PARTITIONS.ListPartitions, READS_ITEMS, (request, call) =>
        listPartitions(open(call), request, request.page),
      ),
      // Asking for Alter first keeps a caller that may not move anything from leaving a throttle behind.
      unary(
        PARTITIONS.StartReassignments,
        { needs: "Alter", change: (request) => request },
        async ({ moves, throttleBytesPerSecond }, call) => {
          const session = open(call);
          if (isLimit(throttleBytesPerSecond)) await throttleBefore(session, moves, throttleBytesPerSecond);
          return { results: await reassign(session, moves) };
        },
      ),
      unary(
        PARTITIONS.CancelReassignments,
        { needs: "Alter", change: ({ partitions }) => ({ partitions: partitions.map(nameOf) }) },
        async ({ partitions, retry }, call) => {
          const results = await reassign(open(call), partitions);
          return { results: results.map((result) => unlessRepeated(result, "NO_REASSIGNMENT_IN_PROGRESS", retry)) };
        },
      ),
      unary(
        PARTITIONS.ThrottleReassignments,
        { needs: "Describe", change: (request) => request },
        async ({ bytesPerSecond, topics }, call) => ({ results: await throttle(open(call), topics, bytesPerSecond) }),
      ),
      unary(
        PARTITIONS.ElectLeaders,
        { needs: "Alter", change: ({ partitions, unclean }) => ({ partitions: partitions.map(nameOf), unclean }) },
        async ({ partitions, unclean }, call) => ({ results: await elect(open(call), partitions, unclean) }),
      ),
    ],
  };
}

function nameOf({ topic, partition }: PartitionId): string {
  return `${topic}-${partition}`;
}

function isLimit(bytesPerSecond: string): boolean {
  if (BigInt(bytesPerSecond) >= 0n) return bytesPerSecond !== "0";
  throw invalidRequest(`The throttle is ${bytesPerSecond}.`, "Give bytes per second, or 0 for no limit.");
}

function throttle(session: Session, names: readonly string[], bytesPerSecond: string): Promise<Result[]> {
  const { image } = session;
  const only = names.length > 0 ? new Set(names) : undefined;
  const topics = only ? [...only].flatMap((name) => image.topics.get(name) ?? []) : image.topics.values();
  const edits = isLimit(bytesPerSecond)
    ? throttling(image, topics, new Map(), bytesPerSecond)
    : unthrottling(image, only);
  // A result would tell the caller the name of a topic that it may not know of.
  return editConfigs(
    session,
    edits.filter(({ type, name }) => type !== ResourceType.TOPIC || session.mayDescribe(name)),
  );
}

async function throttleBefore(session: Session, moves: readonly Move[], bytesPerSecond: string): Promise<void> {
  const beginning = new Map(groupBy(moves, ({ topic }) => topic));
  const topics = [...beginning.keys()].flatMap((name) => session.image.topics.get(name) ?? []);
  const results = await editConfigs(session, throttling(session.image, topics, beginning, bytesPerSecond));
  const failure = results.find(({ ok }) => !ok);
  if (!failure) return;
  throw new OperatorError(
    `Nothing was moved, because the throttle could not be set on ${failure.item}: ${failure.message}`,
    "Mend that and try again, or lift what was set with `pontoon partitions reassign throttle off`.",
  );
}

/** A partition that comes without replicas has its move cancelled. */
async function reassign(session: Session, moves: readonly (PartitionId & Partial<Move>)[]): Promise<Result[]> {
  const topics = groupBy(moves, ({ topic }) => topic).map(([name, ofTopic]) => ({
    name,
    partitions: ofTopic.map(({ partition, replicas = null }) => ({ partitionIndex: partition, replicas })),
  }));
  const reply = await session.call(AlterPartitionReassignments, { topics });
  if (reply.errorCode !== ErrorCode.NONE) return moves.map((move) => resultOf(nameOf(move), reply));
  return reply.responses.flatMap(({ name, partitions }) =>
    partitions.map((outcome) => resultOf(`${name}-${outcome.partitionIndex}`, outcome)),
  );
}

async function elect(session: Session, partitions: readonly PartitionId[], unclean: boolean): Promise<Result[]> {
  const reply = await session.call(ElectLeaders, {
    electionType: unclean ? ElectionType.UNCLEAN : ElectionType.PREFERRED,
    topicPartitions: groupBy(partitions, ({ topic }) => topic).map(([topic, ofTopic]) => ({
      topic,
      partitions: ofTopic.map(({ partition }) => partition),
    })),
  });
  if (reply.errorCode !== ErrorCode.NONE) return partitions.map((partition) => resultOf(nameOf(partition), reply));
  return reply.replicaElectionResults.flatMap(({ topic, partitionResult }) =>
    partitionResult.map((outcome) => {
      const result = resultOf(`${topic}-${outcome.partitionId}`, outcome);
      return result.error === "ELECTION_NOT_NEEDED" ? done(result.item, "No election was needed.") : result;
    }),
  );
}
