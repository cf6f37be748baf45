// A broker introduces itself to the active controller.

import { type Clock, delay } from "../base/clock.ts";
import { OperatorError } from "../base/errors.ts";
import type { Logger } from "../base/logger.ts";
import { PONTOON_BROKER_FEATURE, SUPPORTED_FEATURES } from "../metadata/feature-levels.ts";
import { NetworkError } from "../network/connection.ts";
import { ErrorCode, errorNameOf } from "../protocol/error-codes.ts";
import type { RequestDraft } from "../protocol/message.ts";
import { BrokerRegistration } from "../protocol/messages/broker-registration.ts";
import type { ControllerChannel } from "./controller-channel.ts";

const MIN_BACKOFF_MS = 50;
const MAX_BACKOFF_MS = 1_000;

const FEATURES = [...SUPPORTED_FEATURES, { name: PONTOON_BROKER_FEATURE, minVersion: 0, maxVersion: 0 }].map(
  ({ name, minVersion, maxVersion }) => ({
    name,
    minSupportedVersion: minVersion,
    maxSupportedVersion: maxVersion,
  }),
);

/** What the operator can do about each refusal, and whether it may also pass by itself. */
const REFUSALS = new Map<number, { readonly fix: string; readonly mayPass?: true }>([
  [
    ErrorCode.DUPLICATE_BROKER_REGISTRATION,
    { fix: "Stop the other broker, or give this one an id of its own.", mayPass: true },
  ],
  [
    ErrorCode.BROKER_ID_NOT_REGISTERED,
    { fix: "Start this broker when `pontoon migrate status` says that brokers can be upgraded.", mayPass: true },
  ],
  [ErrorCode.CLUSTER_AUTHORIZATION_FAILED, { fix: "Allow this broker's principal ClusterAction on the cluster." }],
  [ErrorCode.INCONSISTENT_CLUSTER_ID, { fix: "Correct controller.quorum.voters, or log.dirs." }],
  [
    ErrorCode.UNSUPPORTED_VERSION,
    {
      fix: "Run the release of Pontoon that the controllers run. If they are Apache's, see `kafka-features describe`.",
    },
  ],
]);

export interface RegistrationOptions {
  readonly request: RequestDraft<typeof BrokerRegistration>;
  readonly channel: ControllerChannel;
  readonly timeoutMs: number;
  readonly signal: AbortSignal;
  readonly clock: Clock;
  readonly logger: Logger;
}

/** Returns the broker's epoch, or throws an OperatorError with the controller's reason. */
export async function register(options: RegistrationOptions): Promise<bigint> {
  const { channel, timeoutMs, signal, clock, logger } = options;
  const request = { ...options.request, features: FEATURES, isPontoon: true };
  const deadlineMs = clock.nowMs() + timeoutMs;
  let lastReason: string | undefined;
  for (let backoffMs = MIN_BACKOFF_MS; ; backoffMs = Math.min(backoffMs * 2, MAX_BACKOFF_MS)) {
    const { errorCode, brokerEpoch, reason } = await channel
      .call(BrokerRegistration, request, Math.max(deadlineMs - clock.nowMs(), MAX_BACKOFF_MS))
      .catch((error: unknown) => {
        signal.throwIfAborted();
        throw error instanceof NetworkError ? unanswered(error, timeoutMs) : error;
      });
    if (errorCode === ErrorCode.NONE) return brokerEpoch;
    const { fix = "Mend that, and start the broker again.", mayPass = false } = REFUSALS.get(errorCode) ?? {};
    if (!mayPass || clock.nowMs() >= deadlineMs) {
      const message = `The controller refused broker ${request.brokerId}. ${reason || errorNameOf(errorCode)}`;
      throw new OperatorError(message, fix, "refused");
    }
    if (reason !== lastReason) logger.warn({ reason }, "waiting for the controller to accept this broker");
    lastReason = reason;
    await delay(clock, backoffMs, signal);
    signal.throwIfAborted();
  }
}

function unanswered(error: NetworkError, timeoutMs: number): OperatorError {
  return new OperatorError(
    `No controller took this broker's registration within ${timeoutMs / 1000} s. ${error.message}`,
    "See `pontoon migrate status`. A majority of the controllers must run, and must control the cluster.",
    "timeout",
  );
}
