// The page's calls. Each gRPC method is a POST of its request as JSON, to the controller that served the page.
import type { ClusterServiceDefinition } from "../../../generated/pontoon/v1/ClusterService.ts";
import type { MigrationServiceDefinition } from "../../../generated/pontoon/v1/MigrationService.ts";
import type { PartitionServiceDefinition } from "../../../generated/pontoon/v1/PartitionService.ts";
import type { TopicServiceDefinition } from "../../../generated/pontoon/v1/TopicService.ts";
import type { NodeView, Problem } from "../views.ts";

interface Services {
  readonly ClusterService: ClusterServiceDefinition;
  readonly MigrationService: MigrationServiceDefinition;
  readonly PartitionService: PartitionServiceDefinition;
  readonly TopicService: TopicServiceDefinition;
}

type RequestOf<Method> = Method extends { requestSerialize(request: infer Request): unknown } ? Request : never;
type ResponseOf<Method> = Method extends { responseDeserialize(bytes: never): infer Response } ? Response : never;

export class CallFailed extends Error {
  readonly problem: Problem;

  constructor(problem: Problem) {
    super(problem.message);
    this.problem = problem;
  }
}

/** The controller has no such service. */
export class NotOffered extends Error {}

export function problemOf(error: unknown): Problem {
  if (error instanceof CallFailed) return error.problem;
  if (error instanceof NotOffered) return { message: "This cluster has no migration.", fix: "" };
  return {
    message: "This controller does not answer.",
    fix: "Check that it runs, or open another controller's console.",
  };
}

export function rpc<Service extends keyof Services, Name extends keyof Services[Service] & string>(
  service: Service,
  method: Name,
  request: RequestOf<Services[Service][Name]>,
  signal?: AbortSignal,
): Promise<ResponseOf<Services[Service][Name]>> {
  const init = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(request) };
  return send(`api/pontoon.v1.${service}/${method}`, { ...init, signal });
}

export function readNode(signal: AbortSignal): Promise<NodeView> {
  return send("api/node", { signal });
}

async function send<Result>(path: string, init: RequestInit): Promise<Result> {
  const response = await fetch(new URL(path, location.origin + location.pathname), init);
  if (response.status === 404) throw new NotOffered();
  if (!response.ok) throw new CallFailed(await response.json());
  return response.json();
}
