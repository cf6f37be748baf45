// The operator's commands. Each checks its guards, logs a move, and leaves the work to the Term.
import { OperatorError } from "../../src/base/errors.ts";
import { type Leadership, notController } from "../../src/controller/leadership.ts";
import type { Dial } from "../../src/network/client.ts";
import type { PluginHost } from "../../src/node/plugin.ts";
import { ClaimLost, Superseded } from "../mirror/errors.ts";
import { isMirrored } from "../mirror/state.ts";
import { pause, untilCaughtUp } from "../mirror/tenure.ts";
import type { PreflightReport } from "../preflight/finding.ts";
import { runPreflight } from "../preflight/preflight.ts";
import { type ZooKeeper, ZooKeeperError } from "../zookeeper/zookeeper.ts";
import type { BridgeConfig } from "./config.ts";
import { logBackup, loggedBackup, type SaveTree, saveFinalBackup } from "./final-backup.ts";
import { finalizeObstacle, idsOf, notActing, refusal, wrongPhase } from "./guards.ts";
import type { Acting } from "./hold-claim.ts";
import type { Backup, Migration, MigrationStatus, VerifyReport } from "./migration.ts";
import { askForRollback, finalize, move } from "./moves.ts";
import type { Sessions } from "./sessions.ts";
import { upgradedThatMayRun } from "./stand-down.ts";
import { finalizedStatus, migrationStatus, withZooKeeperView } from "./status.ts";
import type { Term } from "./term.ts";
import { verifyCluster } from "./verify/verify.ts";

/** A command that comes just after a start or a failover waits this long for the connection and the claim. */
const SETTLE_TIMEOUT_MS = 5_000;
const POLL_MS = 20;

export interface CommandContext {
  readonly host: PluginHost;
  readonly config: BridgeConfig;
  readonly sessions: Sessions;
  readonly dial: Dial;
  /** By default, to the system's disk. */
  readonly saveTree?: SaveTree;
  /** Throws NOT_CONTROLLER on a standby. */
  readonly term: () => Term;
}

export class MigrationCommands implements Migration {
  readonly #context: CommandContext;

  constructor(context: CommandContext) {
    this.#context = context;
  }

  async preflight({ allowDown }: { readonly allowDown: readonly number[] }): Promise<PreflightReport> {
    const { host, config, dial } = this.#context;
    const term = this.#context.term();
    if (term.state.stage === "finalized") throw alreadyFinalized();
    const zookeeper = await this.#connected(term);
    const gatewayListenerNames = config.gateway.map(({ name }) => name);
    const { interBrokerListenerName, controlPlaneListenerName, controllerIds } = config;
    const plan = { interBrokerListenerName, controlPlaneListenerName, controllerIds, gatewayListenerNames, allowDown };
    const { settings: controllerSettings, listener, voters, nodeId } = host.config;
    const self = voters.flatMap(({ id, host: own }) => (id === nodeId ? [{ name: listener.name, host: own }] : []));
    const controllerListeners = [...self, ...config.gateway];
    return explained(runPreflight({ ...plan, zookeeper, dial, controllerSettings, controllerListeners }));
  }

  async start(options: { readonly allowDown: readonly number[] }): Promise<PreflightReport> {
    const term = this.#context.term();
    const { leadership } = term;
    if (term.state.stage === "finalized") throw alreadyFinalized();
    const isUnderWay = term.state.stage !== "zookeeper";
    if (!isUnderWay) refuseWhileUpgradedBrokersRun(leadership);
    const report = isUnderWay ? { passed: true, findings: [], targets: [] } : await this.preflight(options);
    const { stage } = term.state;
    if (stage === "handing-back") throw refusal("A rollback is just finishing.", "Run `pontoon migrate start` again.");
    if (report.passed && stage === "zookeeper") move(leadership, "importing");
    if (stage === "rolling-back") move(leadership, "handshake");
    askForRollback(leadership, false);
    await committed(leadership);
    return report;
  }

  async status(): Promise<MigrationStatus> {
    const { host, sessions } = this.#context;
    const term = this.#context.term();
    const status = migrationStatus(host, term);
    if (status.phase !== "zookeeper") return status;
    const waiting = { ...status, activity: `Waiting for ZooKeeper. ${sessions.problem}` };
    const zookeeper = sessions.connected;
    return zookeeper ? explained(withZooKeeperView(status, term, zookeeper)).catch(() => waiting) : waiting;
  }

  async verify({ limit }: { readonly limit: number }): Promise<VerifyReport> {
    const { host, config, dial } = this.#context;
    const acting = await this.#acting(this.#context.term());
    const controllerSettings = host.config.settings;
    const report = await explained(verifyCluster({ tenure: acting, config, dial, controllerSettings, limit }));
    if (!report.passed) acting.adoption.compareAllSoon();
    return report;
  }

  async rollback(): Promise<void> {
    const term = this.#context.term();
    const { stage } = term.state;
    if (stage === "finalizing" || stage === "finalized") throw alreadyFinalized();
    if (stage === "handshake" || stage === "bridged") move(term.leadership, "rolling-back");
    if (stage === "importing") {
      // Kafka's controller would take upgraded brokers for dead, so with any of those the import must end first.
      if (upgradedThatMayRun(term.leadership).length > 0) askForRollback(term.leadership, true);
      else move(term.leadership, "handing-back");
    }
    if (!term.acting && stage !== term.state.stage) term.interrupt();
    await committed(term.leadership);
  }

  async finalize({ force }: { readonly force: boolean }): Promise<Backup | null> {
    const term = this.#context.term();
    if (term.state.stage !== "finalized") await this.#decideToFinalize(term, force);
    await committed(term.leadership);
    return loggedBackup(term.leadership.ledger.committed);
  }

  async #decideToFinalize(term: Term, force: boolean): Promise<void> {
    const { leadership } = term;
    const isDecided = (): boolean => term.state.stage === "finalizing" || term.state.stage === "finalized";
    const guard = (waive: boolean): void => {
      const obstacle = isDecided() ? undefined : finalizeObstacle(term, waive);
      if (obstacle) throw obstacle;
    };
    guard(true);
    if (!force && !isDecided()) {
      await this.#settle(term, () => term.acting);
      guard(false);
      await this.#checkStoresAgree(term);
    }
    const backup = isDecided() ? undefined : await this.#backUp(term, force);
    guard(force);
    if (!isDecided()) {
      if (backup) logBackup(leadership, backup);
      move(leadership, "finalizing");
    }
    if (force) {
      // If ZooKeeper is within reach after all, the marker is still told.
      if (term.acting) await untilCaughtUp(leadership, leadership.ended, "released", SETTLE_TIMEOUT_MS);
      finalize(leadership, { force });
      term.interrupt();
    }
  }

  /** By force, finalize goes on without a copy, since ZooKeeper may be lost. */
  async #backUp(term: Term, force: boolean): Promise<Backup | undefined> {
    const { host, sessions, config, saveTree } = this.#context;
    try {
      const zookeeper = force ? sessions.connected : await this.#connected(term);
      return zookeeper && (await explained(saveFinalBackup(zookeeper, config.zookeeper.chroot, host.config, saveTree)));
    } catch (error) {
      if (!(force && error instanceof OperatorError)) throw error;
      term.leadership.context.logger.warn({ problem: error.message }, "finalizing without a copy of ZooKeeper");
      return undefined;
    }
  }

  async #checkStoresAgree(term: Term): Promise<void> {
    const acting = await this.#acting(term);
    await explained(Promise.all([acting.adoption.compareAll(), acting.producerIds.catchUp()]));
    const { differenceCount, differences } = await this.verify({ limit: 1 });
    if (differenceCount === 0) return;
    throw refusal(
      `ZooKeeper, the log and the brokers differ in ${differenceCount} place(s), the first at ${differences[0]?.path}.`,
      "`pontoon migrate verify` lists them. Mend them, or use --force to keep what the log has.",
    );
  }

  async #acting(term: Term): Promise<Acting> {
    if (!isMirrored(term.state.stage)) throw wrongPhase(term.leadership.ledger.working);
    const acting = await this.#settle(term, () => term.acting);
    if (!acting) throw notActing(term);
    return acting;
  }

  async #connected(term: Term): Promise<ZooKeeper> {
    const { sessions } = this.#context;
    const zookeeper = await this.#settle(term, () => sessions.connected);
    if (zookeeper) return zookeeper;
    throw new OperatorError(
      `Controller ${this.#context.config.nodeId} has no connection to ZooKeeper. ${sessions.problem}`,
      "Check that ZooKeeper runs, and the controller's zookeeper.connect.",
    );
  }

  async #settle<T>({ leadership }: Term, get: () => T | undefined): Promise<T | undefined> {
    const { clock } = leadership.context;
    const deadlineMs = clock.nowMs() + SETTLE_TIMEOUT_MS;
    while (get() === undefined && clock.nowMs() < deadlineMs) await pause(clock, POLL_MS, leadership.ended);
    return get();
  }
}

/** For a cluster that has no ZooKeeper to leave or to go back to. */
export function finalizedCommands(host: PluginHost, leadership: () => Leadership): Migration {
  const refuse = async (): Promise<never> => {
    leadership();
    throw alreadyFinalized();
  };
  return {
    preflight: refuse,
    start: refuse,
    verify: refuse,
    rollback: refuse,
    status: async () => finalizedStatus(host, leadership()),
    finalize: async () => loggedBackup(leadership().ledger.committed),
  };
}

function refuseWhileUpgradedBrokersRun(leadership: Leadership): void {
  const running = upgradedThatMayRun(leadership);
  if (running.length === 0) return;
  throw refusal(
    `The upgraded broker(s) ${idsOf(running)} may still be running. Importing could make them delete data.`,
    "Restart them in ZooKeeper mode, with `pontoon migrate broker --to zookeeper`, and try again.",
  );
}

function alreadyFinalized(): OperatorError {
  return refusal(
    "The migration is finalized, and the cluster does not use ZooKeeper.",
    "There is no way back, and nothing left to do.",
  );
}

async function committed(leadership: Leadership): Promise<void> {
  await untilCaughtUp(leadership, leadership.ended, "committed");
}

/** Losing ZooKeeper, or the claim, in the middle of a command is the operator's to know, and no bug. */
async function explained<T>(work: Promise<T>): Promise<T> {
  try {
    return await work;
  } catch (error) {
    if (error instanceof ZooKeeperError) throw new OperatorError(error.message, "Check ZooKeeper, and try again.");
    throw error instanceof ClaimLost || error instanceof Superseded ? notController() : error;
  }
}
