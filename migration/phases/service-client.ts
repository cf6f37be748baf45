import { ControlClient, type ControlClientOptions } from "../../src/control/client.ts";
import type { PreflightReport } from "../preflight/finding.ts";
import type { Backup, MigrationStatus, VerifyReport } from "./migration.ts";
import { decodePreflight, decodeStatus, decodeVerify, METHODS } from "./service-messages.ts";

/** The active controller's Migration, from afar. Deadlines and failures are those of ControlClient. */
export class MigrationClient {
  readonly #control: ControlClient;

  constructor(options: ControlClientOptions) {
    this.#control = new ControlClient(options);
  }

  async preflight(allowDown: readonly number[], deadlineMs: number): Promise<PreflightReport> {
    const { report } = await this.#control.call(METHODS.Preflight, { allowDown: [...allowDown] }, deadlineMs);
    return decodePreflight(report);
  }

  async start(allowDown: readonly number[], deadlineMs: number): Promise<PreflightReport> {
    const { report } = await this.#control.call(METHODS.StartMigration, { allowDown: [...allowDown] }, deadlineMs);
    return decodePreflight(report);
  }

  async status(deadlineMs: number): Promise<MigrationStatus> {
    return decodeStatus((await this.#control.call(METHODS.GetStatus, {}, deadlineMs)).status);
  }

  /** The status now, and after each change. It ends only when the reader stops, or by failing. */
  async *watch(deadlineMs: number): AsyncGenerator<MigrationStatus> {
    for await (const { status } of this.#control.stream(METHODS.WatchStatus, {}, deadlineMs)) {
      yield decodeStatus(status);
    }
  }

  /** Without a limit, the controller chooses how many differences to list. */
  async verify(deadlineMs: number, limit = 0): Promise<VerifyReport> {
    return decodeVerify((await this.#control.call(METHODS.Verify, { limit }, deadlineMs)).report);
  }

  async rollback(deadlineMs: number): Promise<void> {
    await this.#control.call(METHODS.RollbackMigration, {}, deadlineMs);
  }

  async finalize({ force }: { readonly force: boolean }, deadlineMs: number): Promise<Backup | null> {
    return (await this.#control.call(METHODS.FinalizeMigration, { force }, deadlineMs)).backup;
  }
}
