// The runbook's steps, for an operator whom faults interrupt: a step that a fault spoils is repeated, as the manual says.
import { delay, systemClock } from "../../../src/base/clock.ts";
import { OperatorError } from "../../../src/base/errors.ts";
import type { BrokerKind, MigrationStatus, VerifyReport } from "../../phases/migration.ts";
import type { SwapTarget } from "../../preflight/broker-guards.ts";
import type { KafkaBroker } from "../broker.ts";
import { KEEP_LOGS } from "../child.ts";
import { JavaException } from "../java-program.ts";
import type { KafkaRelease } from "../release.ts";
import { expect, expectPhase } from "../script.ts";
import type { Rig } from "./injector.ts";
import { startLegacy } from "./legacy-start.ts";
import type { Cue } from "./plan.ts";

/** Far longer than any fault lasts, so a step that still fails has found a cluster that does not recover. */
const PATIENCE_MS = 120_000;
const TIMEOUT = ["--timeout", String(PATIENCE_MS / 2 / 1000)];
const RETRY_MS = 1_000;
const MAX_SETBACK_CHARACTERS = 300;
const KINDS: Record<SwapTarget, BrokerKind> = { zookeeper: "legacy", pontoon: "pontoon", kafka: "stock" };

export class Operator {
  readonly #rig: Rig;
  readonly #onSetback: (what: string) => void;
  readonly #upgraded = new Set<KafkaBroker>();
  /** An upgraded broker has served since the last takeover. From then on Pontoon must never stand down unasked. */
  #isCommitted = false;

  constructor(rig: Rig, onSetback: (what: string) => void) {
    this.#rig = rig;
    this.#onSetback = onSetback;
  }

  isUpgraded(broker: KafkaBroker): boolean {
    return this.#upgraded.has(broker);
  }

  /** Does nothing if Pontoon is in control. The dead man's switch may have handed back, and then it starts again. */
  takeOver(): Promise<void> {
    return this.persist(async () => {
      const { phase, takenOver, notice } = await this.#look();
      if (takenOver) return;
      if (phase === "zookeeper" && notice) this.#setback(notice);
      for (const broker of this.#upgraded) await this.#restart(broker, "zookeeper", undefined, () => {});
      await this.#command("start");
    });
  }

  /** Begins with every replica in sync, and ends when the controller counts the broker as alive. */
  async swap(broker: KafkaBroker, to: SwapTarget, release?: KafkaRelease, cue = (_: Cue): void => {}): Promise<void> {
    const isBack = to === "zookeeper";
    const isDone = ({ brokers }: MigrationStatus): boolean =>
      brokers.some(({ id, kind, alive }) => id === broker.id && kind === KINDS[to] && alive);
    await this.persist(async () => {
      if (!isBack && (await this.#look()).phase === "zookeeper") {
        if (!broker.running) await this.#restart(broker, "zookeeper", undefined, cue);
        await this.takeOver();
      }
      if (this.isUpgraded(broker) === isBack) await this.#restart(broker, to, release, cue);
      const status = await this.#rig.watcher.until((now) => isDone(now) || (!isBack && now.phase === "zookeeper"));
      expect(isDone(status), `Broker ${broker.id} was started upgraded, but the cluster is back on ZooKeeper.`);
    });
    this.#isCommitted = !isBack;
    await broker.untilStarted();
  }

  askForRollback(): Promise<void> {
    return this.persist(async () => {
      // It would wait for the brokers, and the rollback goes on without it.
      await this.#rig.controllers.run("migrate", "rollback", "--yes", "--timeout", "1");
      expectPhase(await this.#look(), "rolling-back");
    });
  }

  async awaitHandBack(): Promise<void> {
    expectPhase(await this.persist(() => this.#command("rollback")), "zookeeper");
  }

  async finalize(): Promise<void> {
    expectPhase(await this.persist(() => this.#command("finalize")), "finalized");
  }

  /** A refusal is waited out. A difference is not. */
  async verify(): Promise<void> {
    const report = await this.persist(async (): Promise<VerifyReport> => {
      const { stdout, stderr } = await this.#rig.controllers.run("migrate", "verify", "--json", ...TIMEOUT);
      const answer = JSON.parse(stdout || "{}");
      expect("differences" in answer, `\`pontoon migrate verify\` gave no report: ${stderr}`);
      return answer;
    });
    expect(report.passed, `\`pontoon migrate verify\` found differences: ${JSON.stringify(report.differences)}`);
  }

  /** Waits until a controller is active, every broker is alive, and every replica is in sync. */
  settle(): Promise<void> {
    const { cluster, watcher } = this.#rig;
    return this.persist(async () => {
      await watcher.until(({ brokers }) =>
        cluster.brokers.every(({ id }) => brokers.some((b) => b.id === id && b.alive)),
      );
      await cluster.admin.waitForFullIsrs();
      await this.#look();
    });
  }

  /** Repeats the attempt until it succeeds, and fails with its error once the patience is spent. */
  async persist<T>(attempt: () => Promise<T>): Promise<T> {
    const { ended } = this.#rig;
    const deadlineMs = systemClock.nowMs() + PATIENCE_MS;
    for (;;) {
      try {
        return await attempt();
      } catch (error) {
        const mayPass =
          (error instanceof OperatorError && !(error instanceof StoodDown)) || error instanceof JavaException;
        if (!mayPass || ended.aborted || systemClock.nowMs() > deadlineMs) throw error;
        this.#setback(error.message);
        await delay(systemClock, RETRY_MS, ended);
      }
    }
  }

  async #restart(
    broker: KafkaBroker,
    to: SwapTarget,
    release: KafkaRelease | undefined,
    cue: (cue: Cue) => void,
  ): Promise<void> {
    const { cluster, controllers, links } = this.#rig;
    cue("stopping");
    await broker.stop();
    const configFile = await controllers.migrateBroker(broker, to);
    cue("starting");
    if (to === "zookeeper") {
      await startLegacy(cluster, broker, this.#onSetback, { release: broker.legacyRelease, configFile });
      this.#upgraded.delete(broker);
    } else {
      await links.divertUpgraded(broker, configFile);
      await broker.spawn({ release, pontoon: to === "pontoon", configFile });
      this.#upgraded.add(broker);
    }
  }

  #command(verb: string): Promise<MigrationStatus> {
    return this.#rig.controllers.json("migrate", verb, "--yes", ...TIMEOUT);
  }

  async #look(): Promise<MigrationStatus> {
    const status = await this.#rig.watcher.look();
    if (status.phase === "zookeeper" && this.#isCommitted) {
      throw new StoodDown(
        `Pontoon left the cluster to Kafka while an upgraded broker ran. ${status.notice}`,
        KEEP_LOGS,
      );
    }
    return status;
  }

  #setback(what: string): void {
    // A command's progress comes first, and its error last.
    const line = what
      .replace(/ --\S+ \S*[/:]\S+/g, "")
      .replace(/\n.*Error:/s, "")
      .replace(/\s+/g, " ");
    this.#onSetback(line.slice(0, MAX_SETBACK_CHARACTERS));
  }
}

/** No repeat can mend it. */
class StoodDown extends OperatorError {}
