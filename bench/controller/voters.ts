// A quorum of either product's controllers, each a process, and the one client that drives both.
import { type Child, waitUntil } from "../../migration/rehearsal/child.ts";
import { LOOPBACK } from "../../migration/rehearsal/ports.ts";
import type { Workspace } from "../../migration/rehearsal/workspace.ts";
import type { Address } from "../../src/base/address.ts";
import { delay, systemClock } from "../../src/base/clock.ts";
import { type Client, tcpDial } from "../../src/network/client.ts";
import { NetworkError } from "../../src/network/connection.ts";
import { ErrorCode, errorNameOf } from "../../src/protocol/error-codes.ts";
import { DescribeQuorum } from "../../src/protocol/messages/describe-quorum.ts";
import { METADATA_TOPIC } from "../../src/raft/metadata-log.ts";
import { cpuSecondsOf, type Product } from "../products.ts";

const FIRST_ID = 3000;
/** The pause grows with the wait, so that asking takes little from a voter that is starting. */
const RETRY_PAUSE = { minMs: 2, shareOfWait: 0.02 };
export const PATIENCE_MS = 180_000;
/** Apache times heartbeats out while it fences a broker, and real brokers send them again. */
const ASK_ANOTHER: readonly number[] = [
  ErrorCode.NOT_CONTROLLER,
  ErrorCode.NOT_LEADER_OR_FOLLOWER,
  ErrorCode.REQUEST_TIMED_OUT,
];
/** A voter is at rest once it uses less than this share of a core over the window. */
const REST = { coreShare: 0.25, windowMs: 400 };

export interface VotersOptions {
  readonly count: number;
  readonly properties?: Readonly<Record<string, string>>;
  /** In place of the start script's, for Apache. */
  readonly maxHeap?: string;
}

export interface Voter {
  readonly id: number;
  readonly address: Address;
  launch(maxHeap?: string): Child;
  process: Child;
}

/** One connection to each voter. A call goes round them until the active controller answers it. */
export class ControllerClient {
  readonly #clients: readonly Client[];
  #current = 0;
  #isClosed = false;

  constructor(addresses: readonly Address[]) {
    this.#clients = addresses.map((address) => tcpDial("bench")(address));
  }

  /** Gives the outcome that `send` picks from its reply. Any other error than a wrong or absent voter is thrown. */
  async call<Outcome extends { readonly errorCode: number }>(
    send: (client: Client) => Promise<Outcome | undefined>,
  ): Promise<Outcome> {
    const startMs = performance.now();
    while (!this.#isClosed && performance.now() < startMs + PATIENCE_MS) {
      const outcome = await send(this.#clients[this.#current] as Client).catch((error: unknown) => {
        if (!(error instanceof NetworkError)) throw error;
      });
      if (outcome?.errorCode === ErrorCode.NONE) return outcome;
      if (outcome && !ASK_ANOTHER.includes(outcome.errorCode)) throw new Error(errorNameOf(outcome.errorCode));
      this.#current = (this.#current + 1) % this.#clients.length;
      await delay(systemClock, Math.max(RETRY_PAUSE.minMs, RETRY_PAUSE.shareOfWait * (performance.now() - startMs)));
    }
    throw new Error("No controller is active.");
  }

  close(): void {
    this.#isClosed = true;
    for (const client of this.#clients) client.close();
  }
}

export class Voters {
  readonly all: readonly Voter[];
  readonly client: ControllerClient;
  readonly #clients: ControllerClient[] = [];

  static async start(workspace: Workspace, product: Product, options: VotersOptions): Promise<Voters> {
    const { count, properties, maxHeap } = options;
    const seats: Pick<Voter, "id" | "address">[] = [];
    for (let id = FIRST_ID; id < FIRST_ID + count; id++) {
      seats.push({ id, address: { host: LOOPBACK, port: await workspace.ports.take(3) } });
    }
    const voters = seats.map(async ({ id, address }): Promise<Voter> => {
      const file = workspace.writeProperties(
        `voter-${id}.properties`,
        Object.entries({
          "process.roles": "controller",
          "node.id": String(id),
          "controller.quorum.voters": seats.map((seat) => `${seat.id}@${LOOPBACK}:${seat.address.port}`).join(),
          "controller.listener.names": "CONTROLLER",
          listeners: `CONTROLLER://${LOOPBACK}:${address.port}`,
          "log.dirs": workspace.path(`voter-${id}`),
          ...properties,
        }),
      );
      await product.prepare(file);
      const command = product.command(file);
      const launch = (heap = maxHeap): Child => {
        const args = command.args.map((arg) => (heap && arg.startsWith("-Xmx") ? `-Xmx${heap}` : arg));
        return workspace.spawn(`voter-${id}`, { ...command, args });
      };
      return { id, address, launch, process: launch() };
    });
    return new Voters(await Promise.all(voters));
  }

  private constructor(all: readonly Voter[]) {
    this.all = all;
    this.client = this.connect();
  }

  /** It is closed with the voters' own. */
  connect(): ControllerClient {
    const client = new ControllerClient(this.all.map(({ address }) => address));
    this.#clients.push(client);
    return client;
  }

  async describe(): Promise<{ leader: Voter; epoch: number; areAllCaughtUp: boolean }> {
    const topics = [{ topicName: METADATA_TOPIC.name, partitions: [{ partitionIndex: 0 }] }];
    const { leaderId, leaderEpoch, highWatermark, currentVoters } = await this.client.call(
      async (client) => (await client.call(DescribeQuorum, { topics })).topics[0]?.partitions[0],
    );
    return {
      leader: this.all.find(({ id }) => id === leaderId) as Voter,
      epoch: leaderEpoch,
      areAllCaughtUp: highWatermark > 0n && currentVoters.every(({ logEndOffset }) => logEndOffset >= highWatermark),
    };
  }

  async restartStopped(): Promise<void> {
    for (const voter of this.all) if (!voter.process.running) voter.process = voter.launch();
    await this.untilAtRest();
  }

  /** No protocol says when a standby has replayed what it holds, so its CPU time is watched too. */
  async untilAtRest(): Promise<void> {
    const isAtRest = async (): Promise<boolean> => {
      const before = this.all.map(({ process }) => cpuSecondsOf(process));
      await delay(systemClock, REST.windowMs);
      const used = this.all.map(({ process }, index) => cpuSecondsOf(process) - (before[index] ?? 0));
      return Math.max(...used) * 1000 < REST.coreShare * REST.windowMs && (await this.describe()).areAllCaughtUp;
    };
    await waitUntil("the voters to rest", isAtRest, PATIENCE_MS);
  }

  close(): void {
    for (const client of this.#clients) client.close();
  }
}
