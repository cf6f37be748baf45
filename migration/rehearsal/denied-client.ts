import { join } from "node:path";
import type { KafkaCluster } from "./cluster.ts";
import { JAVA_DIR } from "./java.ts";
import { JavaProgram } from "./java-program.ts";
import type { ClusterSecurity } from "./security.ts";

export interface DenialReport {
  /** Attempts that were answered with an authorization or authentication error. */
  readonly refused: number;
  /** Attempts that got no such answer either way, as when a broker was restarting. */
  readonly unanswered: number;
  /** The kinds of attempt that succeeded. */
  readonly allowed: readonly string[];
  /** The kinds of attempt that were never refused, and so show nothing. */
  readonly untested: readonly string[];
  /** Nothing was allowed, and everything was tested. */
  readonly held: boolean;
}

/** A user who may see a topic, and keeps trying to read it, write it and change the cluster. */
export class DeniedClient {
  readonly #program: JavaProgram;

  /** Starts no attempts yet. It lets the user `app` use whatever is named with the prefix. */
  static async prepare(cluster: KafkaCluster, security: ClusterSecurity, prefix: string): Promise<DeniedClient> {
    const program = await JavaProgram.start(
      cluster.workspace,
      cluster.admin.release,
      join(JAVA_DIR, "DeniedCalls.java"),
    );
    const clientOf = (properties: object): object => ({ "bootstrap.servers": cluster.bootstrap, ...properties });
    await program.call("prepare", {
      prefix,
      admin: clientOf(security.clientProperties("admin")),
      outsider: clientOf(security.clientProperties("outsider")),
      guesser: clientOf(security.clientProperties("admin", "a guess")),
    });
    return new DeniedClient(program);
  }

  private constructor(program: JavaProgram) {
    this.#program = program;
  }

  start(topic: string): Promise<void> {
    return this.#program.call("start", { topic });
  }

  async finish(): Promise<DenialReport> {
    const seen = await this.#program.call<Omit<DenialReport, "held">>("finish");
    await this.#program.process.kill();
    return { ...seen, held: seen.allowed.length === 0 && seen.untested.length === 0 };
  }
}
