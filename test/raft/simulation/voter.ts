import { silentLogger } from "../../../src/base/logger.ts";
import type { Outcome, Reply, Request } from "../../../src/raft/core/messages.ts";
import { Driver } from "../../../src/raft/driver.ts";
import type { CommittedBatch } from "../../../src/raft/quorum.ts";
import { MemoryDisk } from "../../support/memory-disk.ts";
import { check, type History } from "../../support/simulation/history.ts";
import { durableJson, isMember, LOG_DIRECTORY } from "../../support/simulation/voter-files.ts";
import { ListMachine } from "../list-machine.ts";
import { asApacheTakesIt, untaggedOutcome, untaggedRequest } from "./apache-dialect.ts";
import type { World } from "./world.ts";

class CheckedMachine extends ListMachine {
  constructor(readonly history: History) {
    super();
  }

  override commit(batch: CommittedBatch) {
    this.history.committed(batch.endOffset, [...batch.values]);
    if (!this.gated && batch.endOffset > this.history.releasedOffset) this.history.releasedOffset = batch.endOffset;
    super.commit(batch);
  }

  override loadSnapshot() {
    const loader = super.loadSnapshot();
    const finish = (endOffset: bigint) => {
      loader.finish(endOffset);
      this.history.snapshotRead(endOffset, this.values);
    };
    return { add: loader.add, finish };
  }

  override leaderReleased(endOffset: bigint) {
    check(endOffset <= this.history.releasedOffset, "a follower releases only what a leader has");
    super.leaderReleased(endOffset);
  }
}

interface Process {
  readonly driver: Driver;
  readonly machine: CheckedMachine;
  readonly isApache: boolean;
  /** Connections that a crash would close. */
  readonly open: Set<(outcome: Outcome) => void>;
  highWatermark: bigint;
}

/** The production driver, core and storage, on a simulated clock, disk and network. */
export class SimulatedVoter {
  process: Process | undefined;
  /** From its next start. */
  runsApache = false;
  #disk = this.#newDisk();
  #pausedUntilMs = 0;
  /** By epoch, since the disk was last wiped. */
  readonly #votes = new Map<number, number>();

  constructor(
    readonly id: number,
    readonly world: World,
  ) {}

  get isMember() {
    return isMember(this.#disk);
  }

  get isPaused() {
    return this.#pausedUntilMs > this.world.timeline.nowMs;
  }

  start() {
    if (this.process) return;
    const { world } = this;
    const { timeline } = world;
    const isApache = this.runsApache;
    const machine = Object.assign(new CheckedMachine(world.history), { gated: world.isGated });
    machine.access = (replicaId) => world.accessOf(replicaId);
    const note = (fields: object, message: string) => world.note(this.id, message, fields);
    const driver = new Driver({
      ...world.tuning,
      nodeId: this.id,
      voterIds: world.voterIds,
      directory: "/data",
      stateMachine: machine,
      card: () => ({ controlAddress: `voter-${this.id}`, fitToLead: true }),
      send: ({ to, request }, done) => {
        if (request.kind === "vote" && !request.preVote) this.#checkVote(request.epoch, this.id);
        const settle = (outcome: Outcome) =>
          this.#run(process, () => done(isApache ? untaggedOutcome(outcome) : outcome));
        world.network.call(to, isApache ? untaggedRequest(request) : request, settle, this.id);
      },
      disk: this.#disk,
      clock: {
        nowMs: () => timeline.nowMs,
        wallMs: () => 1_700_000_000_000 + timeline.nowMs,
        after: (delayMs, action) => {
          let isCancelled = false;
          const cancel = timeline.after(delayMs, () => this.#run(process, () => isCancelled || action()));
          return () => {
            isCancelled = true;
            cancel();
          };
        },
      },
      random: world.random,
      logger: { ...silentLogger, info: note, warn: note },
      onFatal: (error) => {
        throw error;
      },
    });
    const process: Process = { driver, machine, isApache, open: new Set(), highWatermark: -1n };
    machine.quorum = driver;
    this.process = process;
    driver.start();
  }

  receive(sent: Request, senderId: number, respond: (outcome: Outcome) => void) {
    const { process } = this;
    if (!process) return respond("refused");
    const isUntagged = process.isApache && this.world.voterIds.includes(senderId);
    const request = isUntagged ? asApacheTakesIt(sent, senderId) : sent;
    process.open.add(respond);
    this.#run(process, () =>
      process.driver.receive(request, (reply) => {
        process.open.delete(respond);
        if (reply) this.#checkReply(request, reply);
        if (reply && isUntagged) this.#checkNotCounted(sent, reply);
        respond(reply && isUntagged ? untaggedOutcome(reply) : (reply ?? "failed"));
      }),
    );
  }

  /** Runs the state machine's own work, unless the process is down or paused. */
  act(action: (process: Process) => void) {
    const { process } = this;
    if (process && !this.isPaused) this.#run(process, () => action(process));
  }

  pause(forMs: number) {
    this.#pausedUntilMs = this.world.timeline.nowMs + forMs;
  }

  /** A power cut, or half the time only a killed process. */
  crash() {
    for (const respond of this.process?.open ?? []) respond("failed");
    this.process = undefined;
    this.#pausedUntilMs = 0;
    this.#disk.restart(this.world.random.below(2) ? this.world.random : undefined);
  }

  /** Crashes in the middle of whatever it is writing by then. */
  crashAfter(diskChanges: number) {
    if (this.process) this.#disk.stopAfter(diskChanges);
  }

  stop() {
    this.act(({ driver }) => driver.close(() => this.crash()));
  }

  wipe() {
    this.crash();
    this.#disk = this.#newDisk();
    this.#votes.clear();
  }

  /** The names of its snapshots and segments, which start with the offsets that it has cut and trimmed at. */
  checkFiles() {
    const names = this.#disk.list(LOG_DIRECTORY).sort();
    const cuts = [names.find((name) => name.endsWith(".log")), names.findLast((name) => name.includes(".checkpoint"))];
    for (const name of cuts) {
      const isReleased = !name || BigInt(name.slice(0, 20)) <= this.world.history.releasedOffset;
      check(isReleased, "nothing is cut or trimmed past the released offset", () => `${this.id} has ${name}`);
    }
  }

  #run(process: Process, action: () => void) {
    if (this.process !== process) return;
    const { timeline, history } = this.world;
    if (this.isPaused) {
      timeline.after(this.#pausedUntilMs - timeline.nowMs, () => this.#run(process, action));
      return;
    }
    action();
    if (this.#disk.hasStopped) {
      this.world.note(this.id, "crashed in the middle of a write");
      this.crash();
      timeline.after(this.world.random.below(500), () => this.start());
      return;
    }
    const { epoch, leaderId, highWatermark, logIdentity } = process.driver.status();
    if (leaderId !== undefined) history.leads(leaderId, epoch);
    history.identified(logIdentity);
    check(highWatermark === -1n || highWatermark >= process.highWatermark, "the high watermark never falls");
    if (highWatermark >= 0n) process.highWatermark = highWatermark;
  }

  #checkReply(request: Request, reply: Reply) {
    if (request.kind === "vote" && !request.preVote && reply.voteGranted) this.#checkVote(request.epoch, request.from);
  }

  #checkNotCounted(request: Request, { errorCode }: Reply) {
    const isCounted = request.kind === "fetch" && request.from >= 0 && errorCode === 0;
    check(!isCounted || !request.rejoinToken, "an Apache leader never counts a voter that has lost its disk");
  }

  #checkVote(epoch: number, candidateId: number) {
    check(
      (this.#votes.get(epoch) ?? candidateId) === candidateId,
      "one vote per epoch",
      () => `by ${this.id} in ${epoch}`,
    );
    this.#votes.set(epoch, candidateId);
    const stored = durableJson(this.#disk, "quorum-state");
    check(
      stored?.leaderEpoch === epoch && stored.votedId === candidateId,
      "a vote is durable before anyone hears of it",
    );
  }

  #newDisk() {
    return new MemoryDisk((action) => {
      const { process, world } = this;
      if (process) world.timeline.after(1 + world.random.below(world.maxSyncMs), () => this.#run(process, action));
    });
  }
}
