// A broker finds out which cluster it is in before it touches its directories.
import { join } from "node:path";
import { formatAddress } from "../base/address.ts";
import { type Clock, delay } from "../base/clock.ts";
import { messageOf, OperatorError } from "../base/errors.ts";
import type { Logger } from "../base/logger.ts";
import type { Dial } from "../network/client.ts";
import { askClusterId } from "../raft/observer/ask-cluster-id.ts";
import { type BrokerConfig, storedOwnerOf } from "./broker-config.ts";
import { VOTERS_KEY } from "./config.ts";

const CALL_TIMEOUT_MS = 2_000;
const RETRY_MS = 100;

interface Waiting {
  readonly timeoutMs: number;
  readonly signal: AbortSignal;
  readonly dial: Dial;
  readonly clock: Clock;
  readonly logger: Logger;
}

/** The quorum's id. The broker's file and its directories must agree with it, if they name one. */
export async function agreeOnClusterId(config: BrokerConfig, waiting: Waiting): Promise<string> {
  const { settings } = config;
  const stored = storedOwnerOf(config.logDirectories);
  const { clusterId, address } = await askQuorum(config, waiting);
  const claims = [
    { id: stored?.clusterId, where: join(stored?.path ?? "", "meta.properties"), key: "log.dirs" },
    { id: settings.optional("cluster.id"), where: settings.source, key: "cluster.id" },
  ];
  const other = claims.find(({ id }) => id !== undefined && id !== clusterId);
  if (!other) return clusterId;
  throw new OperatorError(
    `${other.where} has cluster id ${other.id}, but the controller at ${address} has ${clusterId}.`,
    `Correct ${VOTERS_KEY} or ${other.key} in ${settings.source}.`,
  );
}

async function askQuorum(
  { voters, settings }: BrokerConfig,
  { timeoutMs, signal, dial, clock, logger }: Waiting,
): Promise<{ clusterId: string; address: string }> {
  const deadlineMs = clock.nowMs() + timeoutMs;
  for (let round = 0; ; round++) {
    const answers = voters.map(async (voter) => ({
      clusterId: await askClusterId(voter, dial, CALL_TIMEOUT_MS),
      address: formatAddress(voter),
    }));
    try {
      return await Promise.any(answers);
    } catch (error) {
      const problems = (error as AggregateError).errors.map(messageOf);
      if (clock.nowMs() >= deadlineMs) {
        throw new OperatorError(
          `No controller answered within ${timeoutMs / 1000} s. ${problems.join("; ")}`,
          `Start the controllers, or correct ${VOTERS_KEY} in ${settings.source}.`,
          "timeout",
        );
      }
      if (round === 0) logger.warn({ problems }, "waiting for a controller");
    }
    await delay(clock, RETRY_MS, signal);
    signal.throwIfAborted();
  }
}
