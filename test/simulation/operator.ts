// Someone who runs the production commands at random moments, and does to the brokers what the status tells them to.
import type { MigrationCommands } from "../../migration/phases/commands.ts";
import type { MigrationStatus } from "../../migration/phases/migration.ts";
import { release } from "../../migration/phases/release.ts";
import { Paths } from "../../migration/zookeeper/paths.ts";
import { encodeTopic } from "../../migration/zookeeper/znodes.ts";
import { ZooKeeperError } from "../../migration/zookeeper/zookeeper.ts";
import { within } from "../../src/base/concurrency.ts";
import { OperatorError } from "../../src/base/errors.ts";
import { KafkaError } from "../../src/protocol/error-codes.ts";
import { ElectionType, ElectLeaders } from "../../src/protocol/messages/elect-leaders.ts";
import { DATA_DIRECTORY } from "../support/simulation/voter-files.ts";
import type { BrokerHost, BrokerKind } from "./broker-host.ts";
import { BROKER_IDS, topicsIn } from "./cluster.ts";
import { unlessUnanswered } from "./network.ts";
import { Process } from "./process.ts";
import type { World } from "./world.ts";

const PATIENCE_MS = 6000;

export class Operator {
  /** With none, the operator also changes their mind, and does not wait for one broker before the next. */
  goal: "finalized" | "zookeeper" | "verified" | undefined;
  hasReachedGoal = false;
  lastStatus: MigrationStatus | undefined;
  readonly #process: Process;
  /** One step in this many is a whim. */
  readonly #steadiness: number;
  #finalizesNotRefused = 0;

  constructor(readonly world: World) {
    this.#process = new Process("operator", world);
    this.#steadiness = world.pick([3, 8, 30]);
    this.#process.spawn(this.#work(world.pick([500, 2000, 5000])));
  }

  async #work(maxPauseMs: number) {
    for (; ; await this.#process.sleep(this.world.random.below(this.goal ? 1000 : maxPauseMs))) {
      const { goal } = this;
      const status = await this.#command(undefined, (commands) => commands.status());
      this.lastStatus = status;
      if (!goal && this.world.random.below(this.#steadiness) === 0) await this.#whim(status);
      else if (status) this.hasReachedGoal = (await this.#advance(status, goal)) === true && goal === this.goal;
    }
  }

  /** True if there is nothing left to do. */
  async #advance({ phase, takenOver, canUpgradeBrokers, canFinalize }: MigrationStatus, goal: Operator["goal"]) {
    const installed = (kind: BrokerKind) => this.world.brokers.filter((broker) => broker.installed === kind);
    const [legacy, upgraded] = [installed("legacy"), installed("pontoon")];
    if (goal === "finalized" || (goal === "zookeeper" && phase === "finalized")) await this.#electWhereNeverTold();
    if (phase === "finalized") return true;
    if ((phase === "zookeeper" || phase === "rolling-back") && upgraded.length > 0)
      return this.#swap(upgraded, "legacy");
    if (goal === "zookeeper") return phase === "zookeeper" || this.#rollback();
    if (phase === "zookeeper") return this.#start();
    if (goal === "verified") {
      const report = takenOver && (await this.#command("verify", (commands) => commands.verify({ limit: 3 })));
      if (report) this.world.note("operator", "verified", report.differences);
      return report?.passed;
    }
    if (canUpgradeBrokers && legacy.length > 0) return this.#swap(legacy, "pontoon");
    if (!canFinalize || legacy.length > 0) return false;
    // Finalizing ends most of what there is to test.
    return goal || this.world.random.below(3) === 0 ? this.#finalize(false) : this.#rollback();
  }

  #whim(status: MigrationStatus | undefined) {
    // Finalizing while a broker is on its way back to ZooKeeper mode would be the operator's own mistake.
    const isOnItsWayBack = ({ id, installed }: BrokerHost) =>
      installed === "legacy" && status?.brokers.find((broker) => broker.id === id)?.kind !== "legacy";
    const finalize = () => !this.world.brokers.some(isOnItsWayBack) && this.#finalize(this.world.random.below(3) === 0);
    const swapBack = () => status && this.#finalizesNotRefused === 0 && this.#swap(this.world.brokers, "legacy");
    return this.world.pick([() => this.#rollback(), () => this.#start(), () => this.#release(), finalize, swapBack])();
  }

  async #start() {
    const report = await this.#command("start", (commands) =>
      commands.start({ allowDown: this.goal ? [] : BROKER_IDS }),
    );
    const errors = report?.findings.filter(({ level }) => level === "error") ?? [];
    if (errors.length > 0) this.world.note("operator", "preflight failed", errors);
    if (errors.some(({ check }) => check === "controller-ids")) this.#moveReplicasOffControllers();
  }

  /** A broker that still listed the gateway placed them, when no Pontoon controller was there to place them again. */
  #moveReplicasOffControllers() {
    const { tree } = this.world.zookeeper;
    for (const topic of topicsIn(tree)) {
      const removing = topic.assignment[0].filter((id) => !BROKER_IDS.includes(id));
      const data = encodeTopic({ ...topic, reassignments: new Map([[0, { adding: [], removing }]]) });
      if (removing.length > 0) tree.multi([{ type: "set", path: Paths.topic(topic.name), data, version: -1 }]);
    }
  }

  /**
   * A legacy broker that stopped before it heard of a new partition has no folder for it. Its successor cannot tell
   * that from a lost disk, and asks for an unclean election.
   */
  async #electWhereNeverTold() {
    const { world } = this;
    for (const { topicName: topic, index, leader, isr } of world.promises.store.partitions()) {
      if (leader >= 0 || !world.leader || world.hostOf(isr[0]).disk.exists(`${DATA_DIRECTORY}/${topic}-${index}`))
        continue;
      const client = this.#process.dial(world.voters.find(({ id }) => id === world.leader.id));
      const request = { electionType: ElectionType.UNCLEAN, topicPartitions: [{ topic, partitions: [index] }] };
      world.note("operator", `elects uncleanly for ${topic}-${index}`);
      await client.call(ElectLeaders, request).catch(unlessUnanswered);
      client.close();
    }
  }

  async #rollback() {
    await this.#command("rollback", (commands) => commands.rollback());
  }

  async #finalize(force: boolean) {
    this.#finalizesNotRefused++;
    await this.#command(force ? "finalize --force" : "finalize", async (commands) => {
      try {
        await commands.finalize({ force });
      } catch (error) {
        if (error instanceof OperatorError && error.kind === "refused") this.#finalizesNotRefused--;
        throw error;
      }
    });
  }

  /** The way back without the quorum, taken while the quorum may be alive and well. */
  async #release() {
    const { world } = this;
    const knock = async ({ host }) =>
      world.brokers.find(({ name }) => name === host).process ? "accepted" : "refused";
    world.note("operator", "release");
    try {
      const zookeeper = await world.zookeeper.open(this.#process);
      await release({ zookeeper, knock, allowDown: [] }).finally(() => zookeeper.close());
    } catch (error) {
      this.#noteRefusal(error);
    }
  }

  async #swap(candidates: readonly BrokerHost[], kind: BrokerKind) {
    const { world } = this;
    if (this.goal && world.brokers.some((broker) => !broker.process || broker.kind !== broker.installed)) return;
    const broker = world.pick(candidates);
    world.note("operator", `swaps ${broker.name} to ${kind}`);
    broker.installed = kind;
    if (this.goal || world.random.below(4)) broker.stop();
    else broker.kill();
    for (let turn = 0; turn < 20 && broker.kind !== kind; turn++) await this.#process.sleep(250);
    if (broker.kind !== kind) broker.kill();
  }

  /** Undefined if it was refused, or took too long. It may then still take effect. */
  async #command<T>(name: string | undefined, run: (commands: MigrationCommands) => Promise<T>) {
    const { leader } = this.world;
    if (!leader) return undefined;
    if (name) this.world.note("operator", name);
    const { process, node } = leader;
    let result: T | undefined;
    const done = new Promise<T>((resolve) => process.run(() => resolve(run(node.commands)))).then(
      (value) => {
        result = value;
      },
      (error) => this.#noteRefusal(error),
    );
    await within(this.#process.clock, PATIENCE_MS, done);
    return result;
  }

  #noteRefusal(error: unknown) {
    const isRefusal = [OperatorError, KafkaError, ZooKeeperError].some((kind) => error instanceof kind);
    if (isRefusal) this.world.note("operator", `is told: ${error.message}`);
    else this.world.fail(error);
  }
}
