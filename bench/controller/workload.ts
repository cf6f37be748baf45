// The work that is timed on a quorum. Every request goes straight to the controllers' listener.
import { Workspace } from "../../migration/rehearsal/workspace.ts";
import { delay, systemClock } from "../../src/base/clock.ts";
import { ErrorCode } from "../../src/protocol/error-codes.ts";
import { IncrementalAlterConfigs } from "../../src/protocol/messages/alter-configs.ts";
import { CreateTopics } from "../../src/protocol/messages/create-topics.ts";
import { DeleteTopics } from "../../src/protocol/messages/delete-topics.ts";
import { ResourceType } from "../../src/protocol/messages/describe-configs.ts";
import type { Product } from "../products.ts";
import { SimulatedBroker } from "./simulated-brokers.ts";
import { type ControllerClient, PATIENCE_MS, Voters, type VotersOptions } from "./voters.ts";

const BROKERS = 10;
const REPLICATION_FACTOR = 3;
const PARTITIONS_PER_TOPIC = 10;
const TOPICS_PER_REQUEST = 500;
/** Later versions list every default setting of each new topic, and the client would be timed reading that. */
const FILL_VERSION = 4;
const WARM_UP_LANES = 16;
const PROBE_TOPIC = "probe";
const PROBE_PAUSE_MS = 2;
/** The probe's writes before the event, and after it. */
const PROBE_MARGIN = 10;
const PATIENT = { timeoutMs: PATIENCE_MS };

export async function timeMs(work: () => Promise<unknown>): Promise<number> {
  const startMs = performance.now();
  await work();
  return performance.now() - startMs;
}

export class Workload {
  readonly voters: Voters;
  readonly #brokers: SimulatedBroker[] = [];
  readonly #probe: ControllerClient;
  #filledTopics = 0;
  #lastNumber = 0;

  static use(product: Product, options: VotersOptions, work: (workload: Workload) => Promise<void>): Promise<void> {
    return Workspace.use({}, async (workspace) => {
      const workload = new Workload(await Voters.start(workspace, product, options));
      const { voters } = workload;
      try {
        await voters.untilAtRest();
        for (let id = 1; id <= BROKERS; id++) workload.#brokers.push(await SimulatedBroker.start(voters, id));
        await create(voters.client, [PROBE_TOPIC], 1);
        await work(workload);
      } finally {
        for (const broker of workload.#brokers) broker.stop();
        voters.close();
      }
    });
  }

  private constructor(voters: Voters) {
    this.voters = voters;
    this.#probe = voters.connect();
  }

  /** Many at once, so that a linger does not keep the compiler from seeing enough of them. */
  async warmUp(rounds: number): Promise<void> {
    const lane = (): Promise<unknown> => this.createAndDelete(rounds / WARM_UP_LANES, this.voters.connect());
    await Promise.all(Array.from({ length: WARM_UP_LANES }, lane));
    await this.voters.untilAtRest();
  }

  /** Topics of one partition, one request at a time. */
  async createAndDelete(rounds: number, client = this.voters.client): Promise<Record<"create" | "delete", number[]>> {
    const timesMs = { create: [] as number[], delete: [] as number[] };
    while (timesMs.create.length < rounds) {
      const name = `sample-${++this.#lastNumber}`;
      const request = { topics: [{ name }], timeoutMs: PATIENCE_MS };
      timesMs.create.push(await timeMs(() => create(client, [name], 1)));
      timesMs.delete.push(
        await timeMs(() => client.call(async (to) => (await to.call(DeleteTopics, request)).responses[0])),
      );
    }
    return timesMs;
  }

  /** One request at a time. */
  async fillTo(partitions: number): Promise<void> {
    while (this.#filledTopics * PARTITIONS_PER_TOPIC < partitions) {
      const length = Math.min(TOPICS_PER_REQUEST, partitions / PARTITIONS_PER_TOPIC - this.#filledTopics);
      const names = Array.from({ length }, () => `benchmark-topic-${++this.#filledTopics}`);
      await create(this.voters.client, names, PARTITIONS_PER_TOPIC, FILL_VERSION);
    }
  }

  /** The broker leads a tenth of the partitions. The write after it shows that every change has committed. */
  async fenceBroker(): Promise<void> {
    await this.#brokers.pop()?.fence();
    await this.write();
  }

  /** One record, and safe to repeat. */
  async write(client = this.voters.client): Promise<void> {
    const configs = [{ name: "retention.ms", value: String(++this.#lastNumber) }];
    const resources = [{ resourceType: ResourceType.TOPIC, resourceName: PROBE_TOPIC, configs }];
    await client.call(async (to) => (await to.call(IncrementalAlterConfigs, { resources }, PATIENT)).responses[0]);
  }

  /** The longest time between two acknowledgements, for a writer that goes on from before the event until after it. */
  async longestGapMs(event: () => Promise<unknown>): Promise<number> {
    let longestMs = 0;
    const writeOnce = async (): Promise<void> => {
      const gapMs = await timeMs(() => delay(systemClock, PROBE_PAUSE_MS).then(() => this.write(this.#probe)));
      longestMs = Math.max(longestMs, gapMs);
    };
    for (let count = 0; count < PROBE_MARGIN; count++) await this.write(this.#probe);
    let isOver = false;
    const writeOn = async (): Promise<void> => {
      for (let after = 0; after < PROBE_MARGIN; after += Number(isOver)) await writeOnce();
    };
    await Promise.all([
      writeOn(),
      event().finally(() => {
        isOver = true;
      }),
    ]);
    return longestMs;
  }
}

async function create(
  client: ControllerClient,
  names: string[],
  numPartitions: number,
  version?: number,
): Promise<void> {
  const topics = names.map((name) => ({ name, numPartitions, replicationFactor: REPLICATION_FACTOR }));
  await client.call(async (to) => {
    const reply = await to.call(CreateTopics, { topics, timeoutMs: PATIENCE_MS }, { version, ...PATIENT });
    return reply.topics.find(({ errorCode }) => errorCode !== ErrorCode.NONE) ?? reply.topics[0];
  });
}
