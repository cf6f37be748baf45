// Controller processes, each Pontoon's or Apache's, that `pontoon migrate controller` swaps on their own directories.
import assert from "node:assert/strict";
import { setTimeout } from "node:timers/promises";
import { quorumDialOf } from "../../migration/preflight/broker-logins.ts";
import { readStoredImage } from "../../migration/preflight/controller-swap.ts";
import { javaCommand, runTool } from "../../migration/rehearsal/java.ts";
import { pontoonCommand, runPontoon } from "../../migration/rehearsal/pontoon-command.ts";
import { LOOPBACK } from "../../migration/rehearsal/ports.ts";
import { resolveRelease } from "../../migration/rehearsal/release.ts";
import { Service } from "../../migration/rehearsal/service.ts";
import type { Workspace } from "../../migration/rehearsal/workspace.ts";
import { Settings } from "../../src/base/settings.ts";
import type { Client } from "../../src/network/client.ts";
import { AlterClientQuotas } from "../../src/protocol/messages/client-quotas.ts";
import { DescribeQuorum } from "../../src/protocol/messages/describe-quorum.ts";
import { waitFor } from "./wait.ts";

const CLUSTER_ID = "MkU3OEVBNTcwNTJENDM2Qg";
const PONTOON = "pontoon";
const CALL = { timeoutMs: 1000 };
const WAIT_MS = 60_000;

export class MixedVoter extends Service {
  /** `pontoon`, or a release of Apache Kafka. */
  software = PONTOON;
  file = "";
  client!: Client;
  readonly dataDir: string;

  constructor(
    readonly workspace: Workspace,
    readonly id: number,
    readonly port: number,
  ) {
    super(workspace, `controller-${id}`);
    this.dataDir = workspace.path(this.name, "data");
  }

  async start() {
    const command =
      this.software === PONTOON
        ? pontoonCommand(["start", this.file])
        : javaCommand(await resolveRelease(this.software), "kafka.Kafka", [this.file]);
    await this.launch(command).waitForLog(`${this.name} to start`, /Kafka Server started|"msg":"started"/);
  }

  async format(...flags: string[]) {
    const args = ["format", "--config", this.file, "--cluster-id", CLUSTER_ID, ...flags];
    const { exitCode, stderr } = await runTool(this.software, "kafka.tools.StorageTool", args);
    assert.equal(exitCode, 0, stderr);
  }

  /** Runs `pontoon migrate controller`, and leaves the exit code to the caller. */
  async migrate(software: string, ...flags: string[]) {
    const to = software === PONTOON ? "pontoon" : "kafka";
    const out = this.workspace.path(`${this.name}-${to}.properties`);
    const args = ["migrate", "controller", "--config", this.file, "--to", to, "--out", out, ...flags];
    return { out, ...(await runPontoon(this.workspace, args)) };
  }

  /** As the manual has it, less the dry run. */
  async swap(software: string) {
    await this.stop();
    const { out, exitCode, stderr } = await this.migrate(software, "--yes", "--timeout", "60");
    assert.equal(exitCode, 0, stderr);
    Object.assign(this, { software, file: out });
    await this.start();
  }
}

export class MixedQuorum {
  readonly voters: MixedVoter[] = [];
  /** The users whose quota was acknowledged. Quotas are what a quorum can be given without a broker. */
  readonly acknowledged: string[] = [];
  #longestPauseMs = 0;
  #lastWriteAtMs = 0;
  #writing: Promise<void> | undefined;
  #isWriting = false;

  /** Writes each one's file, and starts nothing. */
  static async configure(workspace: Workspace, softwares: string[], properties: Record<string, string> = {}) {
    const quorum = new MixedQuorum();
    for (const [index, software] of softwares.entries()) {
      const voter = new MixedVoter(workspace, 3000 + index, await workspace.ports.take(3));
      quorum.voters.push(Object.assign(voter, { software }));
    }
    for (const voter of quorum.voters) {
      const all = {
        "process.roles": "controller",
        "node.id": String(voter.id),
        "controller.quorum.voters": quorum.votersText,
        "controller.listener.names": "CONTROLLER",
        listeners: `CONTROLLER://${LOOPBACK}:${voter.port}`,
        "log.dirs": voter.dataDir,
        ...(voter.software === PONTOON && { "cluster.id": CLUSTER_ID }),
        ...properties,
      };
      const entries = Object.entries(all).filter(([, value]) => value !== "");
      voter.file = workspace.writeProperties(`${voter.name}/first.properties`, entries);
      voter.client = (await quorumDialOf(Settings.fromFile(voter.file)))({ host: LOOPBACK, port: voter.port });
    }
    return quorum;
  }

  get votersText() {
    return this.voters.map(({ id, port }) => `${id}@${LOOPBACK}:${port}`).join();
  }

  async start() {
    await Promise.all(this.voters.filter(({ running }) => !running).map((voter) => voter.start()));
    await this.settled();
  }

  /** The leader, once every running voter has fetched all that it had committed when this was called. */
  async settled() {
    let committed: bigint | undefined;
    const check = async () => {
      const view = await this.#leaderView();
      if (!view || view.highWatermark < 0n) return undefined;
      committed ??= view.highWatermark;
      const holds = ({ id }: MixedVoter) =>
        view.currentVoters.some(
          (v) => v.replicaId === id && v.logEndOffset >= committed && v.lastCaughtUpTimestamp > 0n,
        );
      return this.voters.filter(({ running }) => running).every(holds) && view.leader;
    };
    return waitFor("every running voter to catch up with a leader", check, WAIT_MS);
  }

  /** Kills the leader of three while the third voter lags, so that only the heir can win. Returns the dead one. */
  async killLeaderFor(heir: MixedVoter) {
    const leader = await this.settled();
    assert.notEqual(leader, heir);
    const third = this.voters.find((voter) => voter !== leader && voter !== heir);
    third.process.signal("SIGSTOP");
    // A fetch that it had open may still bring it the first of these.
    await this.writes(3);
    await leader.kill();
    third.process.signal("SIGCONT");
    assert.equal((await this.settled()).id, heir.id);
    return leader;
  }

  /** Leaves all three running. */
  async makeLeader(heir: MixedVoter) {
    if ((await this.settled()) === heir) return;
    await this.killLeaderFor(heir);
    await this.start();
    assert.equal((await this.settled()).id, heir.id);
  }

  startWriting() {
    this.#isWriting = true;
    this.#lastWriteAtMs = performance.now();
    this.#writing = this.#write();
  }

  /** Waits for this many more to be acknowledged. */
  async writes(count: number) {
    const goal = this.acknowledged.length + count;
    await waitFor(`${count} more writes`, () => this.acknowledged.length >= goal, WAIT_MS);
  }

  /** The longest time between two acknowledged writes, while the action ran and until writes flowed after it. */
  async pauseDuring(action: () => Promise<unknown>) {
    await this.writes(1);
    this.#longestPauseMs = 0;
    await action();
    await this.writes(2);
    return Math.round(this.#longestPauseMs);
  }

  /** Ends the writes, and checks that every voter's directory holds each one that was acknowledged. */
  async checkNothingIsLost() {
    this.#isWriting = false;
    await this.#writing;
    await this.settled();
    for (const voter of this.voters) {
      assert.doesNotMatch(voter.process.log(), /Encountered .*fault/);
      await voter.kill();
      const stored = new Set(
        [...readStoredImage(voter.dataDir).access.quotas.values()].map(({ entity }) => entity.user),
      );
      assert.deepEqual(
        this.acknowledged.filter((user) => !stored.has(user)),
        [],
      );
    }
  }

  async close() {
    this.#isWriting = false;
    await this.#writing;
    for (const { client } of this.voters) client.close();
  }

  async #leaderView() {
    const topics = [{ topicName: "__cluster_metadata", partitions: [{ partitionIndex: 0 }] }];
    for (const leader of this.voters.filter(({ running }) => running)) {
      const reply = await leader.client.call(DescribeQuorum, { topics }, CALL).catch(() => undefined);
      const partition = reply?.topics[0]?.partitions[0];
      if (partition?.errorCode === 0) return { leader, ...partition };
    }
    return undefined;
  }

  async #write() {
    for (let turn = 0; this.#isWriting; await setTimeout(20)) {
      const user = `user-${this.acknowledged.length}`;
      const entries = [
        { entity: [{ entityType: "user", entityName: user }], ops: [{ key: "producer_byte_rate", value: 1024 }] },
      ];
      const { client } = this.voters[turn % this.voters.length];
      const reply = await client.call(AlterClientQuotas, { entries }, CALL).catch(() => undefined);
      if (reply?.entries[0].errorCode !== 0) {
        turn++;
        continue;
      }
      this.acknowledged.push(user);
      this.#longestPauseMs = Math.max(this.#longestPauseMs, performance.now() - this.#lastWriteAtMs);
      this.#lastWriteAtMs = performance.now();
    }
  }
}
