// Admin changes to make during faults, and the check that none that was acknowledged is lost.
import { OperatorError } from "../../../src/base/errors.ts";
import { KEEP_LOGS } from "../child.ts";
import type { KafkaCluster } from "../cluster.ts";
import { JavaException } from "../java-program.ts";

const KEY = "retention.ms";
const FIRST_RETENTION_MS = 86_400_000;
/** Older topics are deleted. */
const TOPICS_KEPT = 3;

export interface ChurnCounts {
  acknowledged: number;
  /** They ended in an error or a timeout, so each may or may not have been applied. */
  unanswered: number;
}

/** What may be true of a topic. Undefined stands for its absence, and text for its retention. */
type Possible = (string | undefined)[];

export class Churn {
  readonly counts: ChurnCounts = { acknowledged: 0, unanswered: 0 };
  readonly #cluster: KafkaCluster;
  readonly #topics: Possible[] = [];

  constructor(cluster: KafkaCluster) {
    this.#cluster = cluster;
  }

  /** Creates a topic, writes to the last one and changes its config, and deletes an older one. */
  async turn(): Promise<void> {
    const { admin, brokers } = this.#cluster;
    const index = this.#topics.push([undefined]) - 1;
    // Kafka's own placement can name a gateway that has just died, as docs/safety.md says.
    const ids = brokers.map(({ id }) => id);
    const assignment = ids.map((_, first) => [...ids.slice(first), ...ids.slice(0, first)]);
    const [created, altered] = [String(FIRST_RETENTION_MS), String(FIRST_RETENTION_MS + index)];
    await Promise.all([
      this.#change(index, created, (topic) => admin.createTopic(topic, { assignment, configs: { [KEY]: created } })),
      this.#exists(index - 1) && unlessRefused(admin.send(nameOf(index - 1), "hello")),
      this.#exists(index - 1) &&
        this.#change(index - 1, altered, (topic) => admin.alterConfigs({ topic }, { [KEY]: altered })),
      index >= TOPICS_KEPT && this.#change(index - TOPICS_KEPT, undefined, (topic) => admin.deleteTopic(topic)),
    ]);
  }

  /** Throws if the cluster lacks an acknowledged change, or if it has acknowledged none. */
  async check(): Promise<void> {
    const { admin } = this.#cluster;
    const { acknowledged, unanswered } = this.counts;
    if (acknowledged === 0)
      throw new OperatorError(`None of the ${unanswered} admin changes was acknowledged.`, KEEP_LOGS);
    const listed = await admin.listTopics();
    for (const [index, possible] of this.#topics.entries()) {
      const topic = nameOf(index);
      const found = listed.includes(topic) ? ((await admin.describeConfigs({ topic }))[KEY]?.value ?? "") : undefined;
      if (possible.includes(found)) continue;
      const say = (state: string | undefined): string => (state === undefined ? "absent" : `at ${KEY}=${state}`);
      const problem = `The topic ${topic} is ${say(found)}, and should be ${possible.map(say).join(" or ")}.`;
      throw new OperatorError(`An acknowledged admin change does not show. ${problem}`, KEEP_LOGS);
    }
  }

  #exists(index: number): boolean {
    return this.#topics[index]?.includes(undefined) === false;
  }

  async #change(index: number, outcome: string | undefined, call: (topic: string) => Promise<void>): Promise<void> {
    const isAcknowledged = await unlessRefused(call(nameOf(index)));
    this.#topics[index] = isAcknowledged ? [outcome] : [...(this.#topics[index] ?? []), outcome];
    this.counts[isAcknowledged ? "acknowledged" : "unanswered"]++;
  }
}

function nameOf(index: number): string {
  return `churn-${index}`;
}

/** False if Kafka's client gave up. */
async function unlessRefused(call: Promise<unknown>): Promise<boolean> {
  try {
    await call;
    return true;
  } catch (error) {
    if (error instanceof JavaException) return false;
    throw error;
  }
}
