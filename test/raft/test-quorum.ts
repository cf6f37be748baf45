import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { PortPool } from "../../migration/rehearsal/ports.ts";
import { systemClock } from "../../src/base/clock.ts";
import { type Logger, silentLogger } from "../../src/base/logger.ts";
import { systemRandom } from "../../src/base/random.ts";
import { tcpDial } from "../../src/network/client.ts";
import { dispatcher } from "../../src/network/dispatch.ts";
import { listen, type Server } from "../../src/network/server.ts";
import type { Tuning } from "../../src/raft/driver.ts";
import { openQuorum, type RunningQuorum } from "../../src/raft/open-quorum.ts";
import { Values } from "../../src/raft/values.ts";
import { waitFor } from "../support/wait.ts";
import { ListMachine } from "./list-machine.ts";

export const CLUSTER_ID = "MkU3OEVBNTcwNTJENDM2Qg";

/** One voter in this process, on a real socket and a real directory. */
export class TestVoter {
  machine = new ListMachine();
  quorum!: RunningQuorum;
  clusterId = CLUSTER_ID;
  fitToLead = true;
  fatal: Error | undefined;
  readonly lines: { message: string; fields: Record<string, unknown> }[] = [];
  readonly host = "127.0.0.1";
  #server: Server | undefined;
  #clients: { close(): void }[] = [];

  constructor(
    readonly id: number,
    readonly port: number,
    public directory: string,
    readonly group: TestQuorum,
  ) {}

  get isRunning() {
    return this.#server !== undefined;
  }

  get logDirectory() {
    return join(this.directory, "__cluster_metadata-0");
  }

  async start() {
    const record = (fields: object, message: string) => void this.lines.push({ message, fields: { ...fields } });
    const logger: Logger = { ...silentLogger, info: record, warn: record, error: record };
    this.machine = Object.assign(new ListMachine(), { gated: this.group.gated });
    this.quorum = openQuorum({
      nodeId: this.id,
      clusterId: this.clusterId,
      voters: this.group.voters.map(({ id, host, port }) => ({ id, host, port })),
      directory: this.directory,
      stateMachine: this.machine,
      card: () => ({ controlAddress: `control-${this.id}`, fitToLead: this.fitToLead }),
      dial: (address) => {
        const client = tcpDial("test")(address);
        this.#clients.push(client);
        return client;
      },
      clock: systemClock,
      random: systemRandom,
      logger,
      onFatal: (error) => {
        this.fatal = error;
      },
      tuning: this.group.tuning,
    });
    this.machine.quorum = this.quorum;
    this.#server = await listen({
      address: { name: "CONTROLLER", host: this.host, port: this.port },
      configKey: "listeners",
      dispatch: dispatcher(this.quorum.routes),
      logger,
    });
    this.quorum.start();
  }

  async stop() {
    if (!this.#server) return;
    await this.quorum.close();
    await this.#server.close();
    this.#server = undefined;
  }

  /** To the others it looks like a killed process: its connections end, with no hand-over. */
  async kill() {
    for (const client of this.#clients.splice(0)) client.close();
    await this.#server?.close();
    this.#server = undefined;
    await this.quorum.close();
  }

  logged(pattern: RegExp) {
    return this.lines.filter(({ message }) => pattern.test(message));
  }
}

export class TestQuorum {
  readonly voters: TestVoter[] = [];
  readonly root = mkdtempSync(join(tmpdir(), "pontoon-quorum-"));
  readonly ports = new PortPool();
  tuning: Partial<Tuning> = {};
  gated = false;

  static async create(size: number, tuning: Partial<Tuning> = {}) {
    const group = new TestQuorum();
    group.tuning = { electionTimeoutMs: 400, ...tuning };
    for (let index = 0; index < size; index++) {
      const port = await group.ports.take();
      group.voters.push(new TestVoter(3000 + index, port, join(group.root, `voter-${index}`), group));
    }
    return group;
  }

  /** Resolves once every voter counts. */
  async start() {
    for (const voter of this.voters) await voter.start();
    const leader = await this.leader();
    await waitFor("every voter to count", () =>
      this.voters.every((voter) => voter.logged(/is a founder|counts in/).length),
    );
    return leader;
  }

  leader() {
    return waitFor("a leader", () => this.voters.find((voter) => voter.isRunning && voter.machine.leadingEpoch));
  }

  others(voter: TestVoter) {
    return this.voters.filter((other) => other !== voter) as [TestVoter, TestVoter];
  }

  /** Appends one batch, and waits until every running voter has applied it. */
  async write(...values: (string | Buffer)[]) {
    const leader = await this.leader();
    const endOffset = leader.quorum.append(Values.of(values.map((value) => Buffer.from(value))));
    if (endOffset === undefined) throw new Error("The leader refused the batch");
    await this.applied(endOffset);
    return endOffset;
  }

  applied(endOffset: bigint) {
    const running = this.voters.filter(({ isRunning }) => isRunning);
    return waitFor(`offset ${endOffset} everywhere`, () =>
      running.every(({ machine }) => machine.endOffset >= endOffset),
    );
  }

  async close() {
    await Promise.all(this.voters.map((voter) => voter.isRunning && voter.kill()));
    await this.ports.release();
    rmSync(this.root, { recursive: true, force: true });
  }
}
