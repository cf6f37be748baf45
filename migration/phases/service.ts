// The gRPC face of a Migration. proto/pontoon/v1/migration.proto says what each method promises.
import { isDeepStrictEqual } from "node:util";
import { type Clock, delay } from "../../src/base/clock.ts";
import { OperatorError } from "../../src/base/errors.ts";
import {
  type ControlService,
  type Policy,
  READS_CLUSTER,
  serverStream,
  streamLimit,
  unary,
} from "../../src/control/service.ts";
import { MAX_DIFFERENCES_LISTED, type Migration, type MigrationStatus } from "./migration.ts";
import { encodePreflight, encodeStatus, encodeVerify, METHODS, SERVICE_NAME } from "./service-messages.ts";

/** So many differences fit in the 4 MiB that gRPC clients accept by default. */
const DEFAULT_LIMIT = 1_000;
const WATCH_INTERVAL_MS = 100;
/** Each watcher reads the status on the controller's own thread. Those past this many are turned away. */
export const MAX_WATCHERS = 32;

/** These requests hold no secrets. */
const CHANGES: Policy<object> = { needs: "Alter", change: (request) => request };

export function migrationService(migration: Migration, clock: Clock): ControlService {
  const limited = streamLimit(
    MAX_WATCHERS,
    () =>
      new OperatorError(
        `${MAX_WATCHERS} callers already watch the status, which is the limit.`,
        "Stop some of them, then try again. A command that was accepted goes on regardless.",
      ),
  );
  return {
    name: SERVICE_NAME,
    methods: [
      unary(METHODS.Preflight, READS_CLUSTER, async (request) => ({
        report: encodePreflight(await migration.preflight(request)),
      })),
      unary(METHODS.StartMigration, CHANGES, async (request) => ({
        report: encodePreflight(await migration.start(request)),
      })),
      unary(METHODS.GetStatus, READS_CLUSTER, async () => ({ status: encodeStatus(await migration.status()) })),
      unary(METHODS.Verify, READS_CLUSTER, async ({ limit }) => ({
        report: encodeVerify(
          await migration.verify({ limit: Math.min(limit || DEFAULT_LIMIT, MAX_DIFFERENCES_LISTED) }),
        ),
      })),
      unary(METHODS.RollbackMigration, CHANGES, () => migration.rollback().then(() => ({}))),
      unary(METHODS.FinalizeMigration, CHANGES, async (request) => ({ backup: await migration.finalize(request) })),
      serverStream(METHODS.WatchStatus, READS_CLUSTER, async function* (_request, { gone }) {
        for await (const status of limited(changes(migration, clock, gone))) yield { status: encodeStatus(status) };
      }),
    ],
  };
}

async function* changes(migration: Migration, clock: Clock, gone: AbortSignal): AsyncGenerator<MigrationStatus> {
  let last: MigrationStatus | undefined;
  while (!gone.aborted) {
    const status = await migration.status();
    if (!isDeepStrictEqual(status, last)) yield status;
    last = status;
    await delay(clock, WATCH_INTERVAL_MS, gone);
  }
}
