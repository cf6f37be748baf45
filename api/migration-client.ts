import type { Backup, MigrationStatus, VerifyReport } from "../migration/phases/migration.ts";
import { MigrationClient as ServiceClient } from "../migration/phases/service-client.ts";
import type { PreflightReport } from "../migration/preflight/finding.ts";
import { systemClock } from "../src/base/clock.ts";
import { invariant, OperatorError } from "../src/base/errors.ts";
import { wholeNumber } from "../src/control/arguments.ts";
import type { ClientSecurity } from "../src/control/credentials.ts";
import { parseAddresses, timeoutOf } from "./options.ts";

const STATUS_TIMEOUT_MS = 30_000;
const WORK_TIMEOUT_MS = 600_000;

export interface CallOptions {
  /** By default 30 s for `status`, none for `watch`, and otherwise 10 minutes. Work that has begun goes on after it. */
  readonly timeoutMs?: number;
}

export interface StartOptions extends CallOptions {
  /** Ids of brokers that may be down although they hold replicas. */
  readonly allowDown?: readonly number[];
}

export interface FinalizeOptions extends CallOptions {
  /** Go ahead although a partition is offline, or ZooKeeper differs from the log or is lost. */
  readonly force?: boolean;
}

/**
 * Drives a migration over gRPC, as `pontoon migrate` does. Each call finds the active controller, carries on through
 * a failover, is safe to repeat, and fails with an OperatorError. No connection outlives a call.
 */
export class MigrationClient {
  readonly #service: ServiceClient;

  /** Takes the controllers' gRPC addresses, such as `"c1:9094,c2:9094,c3:9094"`. */
  constructor(addresses: string | readonly string[], { tls, login }: ClientSecurity = {}) {
    this.#service = new ServiceClient({ addresses: parseAddresses(addresses), tls, login, clock: systemClock });
  }

  /** Checks whether the cluster can be migrated, and changes nothing. */
  async preflight(options: StartOptions = {}): Promise<PreflightReport> {
    return this.#service.preflight(allowDownOf(options), deadlineOf(options, WORK_TIMEOUT_MS));
  }

  /** Resolves once Pontoon is the cluster's controller. Rejects if preflight fails, or if Pontoon hands back. */
  async start(options: StartOptions = {}): Promise<MigrationStatus> {
    const deadlineMs = deadlineOf(options, WORK_TIMEOUT_MS);
    const report = await this.#service.start(allowDownOf(options), deadlineMs);
    if (!report.passed) throw preflightRefusal(report);
    const status = await this.#until(({ phase, takenOver }) => takenOver || phase === "zookeeper", deadlineMs);
    if (status.phase !== "zookeeper") return status;
    throw new OperatorError(
      `The takeover ended, and the cluster is on ZooKeeper. ${status.notice || "It was rolled back."}`,
      "Mend the cause, then start the migration again.",
    );
  }

  async status(options: CallOptions = {}): Promise<MigrationStatus> {
    return this.#service.status(deadlineOf(options, STATUS_TIMEOUT_MS));
  }

  /** The status now, and after each change, until the reader leaves the loop. */
  async *watch(options: CallOptions = {}): AsyncGenerator<MigrationStatus> {
    yield* this.#service.watch(deadlineOf(options, Number.POSITIVE_INFINITY));
  }

  /** Compares the metadata log with ZooKeeper and the brokers. It lists the first 1,000 differences. */
  async verify(options: CallOptions = {}): Promise<VerifyReport> {
    return this.#service.verify(deadlineOf(options, WORK_TIMEOUT_MS));
  }

  /** Resolves once the cluster is back on ZooKeeper, which waits for upgraded brokers to be swapped back. */
  async rollback(options: CallOptions = {}): Promise<MigrationStatus> {
    const deadlineMs = deadlineOf(options, WORK_TIMEOUT_MS);
    await this.#service.rollback(deadlineMs);
    const status = await this.#until(({ phase, takenOver }) => takenOver || phase === "zookeeper", deadlineMs);
    if (status.phase === "zookeeper") return status;
    throw new OperatorError(
      `The rollback was called off by a new start, and the phase is ${status.phase}.`,
      "Find out who started the migration again before you repeat the rollback.",
    );
  }

  /** Saves ZooKeeper's tree on the controller's disk, and leaves ZooKeeper for good. There is no way back from this. */
  async finalize(options: FinalizeOptions = {}): Promise<MigrationStatus & { readonly backup: Backup | null }> {
    const deadlineMs = deadlineOf(options, WORK_TIMEOUT_MS);
    const backup = await this.#service.finalize({ force: options.force === true }, deadlineMs);
    return { ...(await this.#until(({ phase }) => phase === "finalized", deadlineMs)), backup };
  }

  async #until(reached: (status: MigrationStatus) => boolean, deadlineMs: number): Promise<MigrationStatus> {
    for await (const status of this.#service.watch(deadlineMs)) if (reached(status)) return status;
    invariant(false, "a watch ends only by failing");
  }
}

function deadlineOf({ timeoutMs }: CallOptions, defaultMs: number): number {
  return systemClock.nowMs() + timeoutOf(timeoutMs, defaultMs);
}

function allowDownOf({ allowDown = [] }: StartOptions): number[] {
  return [allowDown].flat().map((id) => wholeNumber("An id in allowDown", id));
}

function preflightRefusal({ findings }: PreflightReport): OperatorError {
  const errors = findings.flatMap((finding) => (finding.level === "error" ? [finding] : []));
  return new OperatorError(
    ["Preflight failed, and nothing was changed.", ...errors.map(({ check, saw }) => `${check}: ${saw}`)].join("\n"),
    errors.map(({ fix }) => fix).join("\n"),
    "refused",
  );
}
