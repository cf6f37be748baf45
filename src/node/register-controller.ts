// Apache's active controller raises a feature only as far as every voter's registration allows, and the one that this
// node inherits from an Apache controller allows too much. A quorum that never had one of those registers nobody.
import { type Clock, delay } from "../base/clock.ts";
import type { Logger } from "../base/logger.ts";
import type { Random } from "../base/random.ts";
import { randomUuid } from "../base/uuid.ts";
import type { Controller } from "../controller/controller.ts";
import { SUPPORTED_FEATURES } from "../metadata/feature-levels.ts";
import type { Dial } from "../network/client.ts";
import { NetworkError } from "../network/connection.ts";
import { ErrorCode, errorNameOf } from "../protocol/error-codes.ts";
import { ControllerRegistration } from "../protocol/messages/controller-registration.ts";
import type { Quorum, Voter } from "../raft/quorum.ts";
import { endpointOn } from "../security/listener-settings.ts";
import { type NodeConfig, reachableAt } from "./config.ts";

const RETRY_MS = 250;
const CALL_TIMEOUT_MS = 5_000;

export interface RegistrationOptions {
  readonly config: NodeConfig;
  readonly controller: Controller;
  readonly quorum: Quorum;
  readonly dial: Dial;
  readonly clock: Clock;
  readonly random: Random;
  readonly logger: Logger;
  readonly onFatal: (error: unknown) => void;
}

export function keepRegistered(options: RegistrationOptions): { close(): void } {
  const { config, controller, quorum, dial, clock, logger } = options;
  const { nodeId, voters, settings, listener } = config;
  const closing = new AbortController();
  const self = voters.find(({ id }) => id === nodeId);
  const request = {
    controllerId: nodeId,
    incarnationId: randomUuid(options.random),
    listeners: [endpointOn(settings, self ? reachableAt(listener, self) : listener)],
    features: SUPPORTED_FEATURES.map(({ name, minVersion, maxVersion }) => ({
      name,
      minSupportedVersion: minVersion,
      maxSupportedVersion: maxVersion,
    })),
  };
  let isRegistering = false;
  let lastProblem = "";

  // A lone voter is always the one that decides.
  const isDue = (): boolean => {
    const { controllers } = controller.ledger.released;
    return (
      voters.length > 1 && controllers.size > 0 && controllers.get(nodeId)?.incarnationId !== request.incarnationId
    );
  };

  async function send(leader: Voter): Promise<string> {
    const client = dial(leader);
    const hangUp = (): void => client.close();
    closing.signal.addEventListener("abort", hangUp);
    try {
      const { errorCode } = await client.call(ControllerRegistration, request, { timeoutMs: CALL_TIMEOUT_MS });
      return errorCode === ErrorCode.NONE || errorCode === ErrorCode.NOT_CONTROLLER ? "" : errorNameOf(errorCode);
    } catch (error) {
      if (error instanceof NetworkError) return "";
      throw error;
    } finally {
      closing.signal.removeEventListener("abort", hangUp);
      hangUp();
    }
  }

  async function register(): Promise<void> {
    isRegistering = true;
    while (isDue() && !closing.signal.aborted) {
      const leader = voters.find(({ id }) => id === quorum.status().leaderId);
      const problem = leader ? await send(leader) : "";
      if (problem && problem !== lastProblem)
        logger.warn({ problem }, "the active controller refuses to register this one");
      lastProblem = problem;
      await delay(clock, RETRY_MS, closing.signal);
    }
    isRegistering = false;
  }

  const check = (): void => {
    if (!isRegistering && isDue()) register().catch(options.onFatal);
  };
  controller.events.on("released", check);
  return {
    close() {
      closing.abort();
      controller.events.off("released", check);
    },
  };
}
