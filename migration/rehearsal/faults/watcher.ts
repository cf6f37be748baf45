import { readFileSync } from "node:fs";
import { parseAddress } from "../../../src/base/address.ts";
import { systemClock } from "../../../src/base/clock.ts";
import { invariant } from "../../../src/base/errors.ts";
import type { MigrationStatus } from "../../phases/migration.ts";
import { MigrationClient } from "../../phases/service-client.ts";
import type { Controllers } from "../controllers.ts";
import type { Workspace } from "../workspace.ts";

const STATUS_TIMEOUT_MS = 30_000;

/** Reads the status over gRPC. A command for each look would cost more than the faults do, and miss short phases. */
export class Watcher {
  readonly #client: MigrationClient;
  #last: MigrationStatus | undefined;

  constructor({ commandEnv }: Workspace, controllers: Controllers) {
    const { PONTOON_TLS_CA: caFile, PONTOON_USER: user, PONTOON_PASSWORD_FILE: passwordFile } = commandEnv;
    this.#client = new MigrationClient({
      addresses: controllers.nodes.flatMap(({ controlAddress }) => parseAddress(controlAddress) ?? []),
      tls: caFile ? { ca: readFileSync(caFile, "utf8") } : undefined,
      login: user ? { user, password: readFileSync(passwordFile, "utf8") } : undefined,
      clock: systemClock,
    });
  }

  /** What the latest look found. */
  get last(): MigrationStatus {
    invariant(this.#last, "the status has been read");
    return this.#last;
  }

  /** Waits for an active controller. */
  async look(timeoutMs: number = STATUS_TIMEOUT_MS): Promise<MigrationStatus> {
    this.#last = await this.#client.status(systemClock.nowMs() + timeoutMs);
    return this.#last;
  }

  /** The first status, now or after a change, that is wanted. */
  async until(isWanted: (status: MigrationStatus) => boolean): Promise<MigrationStatus> {
    for await (this.#last of this.#client.watch(systemClock.nowMs() + STATUS_TIMEOUT_MS)) {
      if (isWanted(this.#last)) return this.#last;
    }
    invariant(false, "a watch ends only by failing");
  }
}
