// The page's calls go to the gRPC services' own methods, so they pass the same guards and are logged the same way.
import type { IncomingMessage } from "node:http";
import { messageOf, OperatorError } from "../base/errors.ts";
import type { ControlMethod, ControlService } from "../control/service.ts";

export const MAX_BODY_BYTES = 16 * 1024;

/** The console offers no more than its page uses. */
const OFFERED = new Set(
  [
    "ClusterService/DescribeQuorum",
    "ClusterService/ListBrokers",
    "MigrationService/FinalizeMigration",
    "MigrationService/GetStatus",
    "MigrationService/Preflight",
    "MigrationService/RollbackMigration",
    "MigrationService/StartMigration",
    "MigrationService/Verify",
    "PartitionService/ListPartitions",
    "TopicService/ListTopics",
  ].map((name) => `/pontoon.v1.${name}`),
);

export type UnaryMethod = Extract<ControlMethod, { kind: "unary" }>;

export function offeredMethod(services: readonly ControlService[], path: string): UnaryMethod | undefined {
  const method = services.flatMap(({ methods }) => methods).find(({ definition }) => definition.path === path);
  return OFFERED.has(path) && method?.kind === "unary" ? method : undefined;
}

/** A pass through the wire format checks the fields' types, and fills in their defaults. */
export async function readRequest(message: IncomingMessage, { definition }: UnaryMethod): Promise<object> {
  try {
    const request = JSON.parse(await readBody(message));
    if (request?.constructor !== Object) throw new Error("it is not an object");
    return definition.requestDeserialize(definition.requestSerialize(request));
  } catch (error) {
    throw new OperatorError(
      `The request is not valid: ${messageOf(error)}.`,
      "Send the method's request as JSON.",
      "usage",
    );
  }
}

export function withDefaults(response: object, { definition }: UnaryMethod): object {
  return definition.responseDeserialize(definition.responseSerialize(response));
}

async function readBody(message: IncomingMessage): Promise<string> {
  let body = "";
  for await (const text of message.setEncoding("utf8").iterator({ destroyOnReturn: false })) {
    body += text;
    if (body.length > MAX_BODY_BYTES) throw new Error(`it is over ${MAX_BODY_BYTES} bytes`);
  }
  return body;
}
