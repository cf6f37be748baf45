import { fileURLToPath } from "node:url";
import { JavaProgram } from "../../../migration/rehearsal/java-program.ts";
import type { Workspace } from "../../../migration/rehearsal/workspace.ts";
import { waitFor } from "../../support/wait.ts";

const WAIT_MS = 60_000;
const USUAL = {
  "auto.offset.reset": "earliest",
  "enable.auto.commit": "false",
  "heartbeat.interval.ms": "100",
  "fetch.max.wait.ms": "100",
};

interface State {
  assigned: number[];
  /** Every partition that it has given up or lost, in order. */
  revoked: number[];
  /** Consumed and committed. */
  values: string[];
  generation: number;
  /** The name of the exception that ended it. */
  failure: string | null;
}

/** Apache's consumer, producer and kafka-consumer-groups, of 3.9 or later, sharing one JVM. */
export class JavaConsumers {
  readonly #program: JavaProgram;
  #count = 0;

  static async start(workspace: Workspace, release: string, bootstrap: string) {
    const source = fileURLToPath(new URL("JavaConsumers.java", import.meta.url));
    return new JavaConsumers(await JavaProgram.start(workspace, release, source, [bootstrap]));
  }

  private constructor(program: JavaProgram) {
    this.#program = program;
  }

  async consume(groupId: string, topic: string, config: Record<string, string> = {}) {
    const name = `consumer-${++this.#count}`;
    await this.#program.call("start", {
      name,
      topic,
      config: { ...USUAL, "client.id": name, "group.id": groupId, ...config },
    });
    const state = () => this.#program.call<State>("state", { name });
    const until = (what: string, check: (state: State) => unknown) =>
      waitFor(`${name} ${what}`, () => state().then((now) => (check(now) ? now : undefined)), WAIT_MS);
    return {
      state,
      until,
      holds: (count: number) => until(`to hold ${count} partitions`, ({ assigned }) => assigned.length === count),
      hasRead: (count: number) => until(`to read ${count} values`, ({ values }) => values.length >= count),
      stop: () => this.#program.call("stop", { name }),
    };
  }

  /** Value N goes to partition N, counting round. */
  produce(topic: string, values: string[], config: Record<string, string> = {}) {
    return this.#program.call("produce", { topic, values, config });
  }

  /** What kafka-consumer-groups prints, with single spaces between columns. */
  async tool(...args: string[]) {
    return (await this.#program.call<string>("tool", { args })).replace(/ +/g, " ");
  }
}
