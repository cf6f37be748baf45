// Apache's clients, against one cluster.
import { JavaProgram } from "../../migration/rehearsal/java-program.ts";
import { STOCK_VERSION } from "../../migration/rehearsal/release.ts";
import { Workspace } from "../../migration/rehearsal/workspace.ts";
import { formatAddress } from "../../src/base/address.ts";
import { packagePath } from "../../src/base/package.ts";
import { BenchCluster, type Product } from "../products.ts";

export const PARTITIONS = 6;
/** In place of the rehearsal's, which are for JVMs that do not live long. */
const FULL_SPEED = ["-XX:TieredStopAtLevel=4", "-Xms512m"];

export interface Load {
  readonly topic: string;
  readonly records: number;
  readonly recordBytes: number;
}

export interface TransactionTimes {
  readonly commitsMs: readonly number[];
  readonly wholesMs: readonly number[];
}

export class Clients {
  readonly #program: JavaProgram;
  readonly #bootstrap: string;

  constructor(program: JavaProgram, cluster: BenchCluster) {
    this.#program = program;
    this.#bootstrap = formatAddress(cluster.address);
  }

  /** As fast as it can. Gives records a second. */
  async produce(load: Load): Promise<number> {
    const summary = await this.#produce(load, ["--throughput", "-1"]);
    const [, sent, perSecond] = /^(\d+) records sent, ([\d.]+) records\/sec/.exec(summary) ?? [];
    if (Number(sent) !== load.records) throw new Error(`Records were not sent: ${summary}`);
    return Number(perSecond);
  }

  /** Gives the p99 in whole ms, leaving out the first second, in which the producer connects. */
  async produceAtPace(load: Load, perSecond: number): Promise<number> {
    const summary = await this.#produce(load, ["--throughput", `${perSecond}`, "--warmup-records", `${perSecond}`]);
    const [, p99Ms] = /steady state.* (\d+) ms 99th/.exec(summary) ?? [];
    if (p99Ms === undefined) throw new Error(`The producer gave no latency: ${summary}`);
    return Number(p99Ms);
  }

  /** Gives records a second, without the time to join the group. */
  async consume(load: Load): Promise<number> {
    const columns = (await this.#runTool("ConsumerPerformance", load, ["--timeout", "60000"])).split(", ");
    if (Number(columns[4]) !== load.records) throw new Error(`Records are missing: ${columns.join(", ")}`);
    return Number(columns.at(-1));
  }

  transact(run: { topic: string; id: string; count: number; pauseMs: number }): Promise<TransactionTimes> {
    return this.#program.call("transact", { bootstrap: this.#bootstrap, partitions: PARTITIONS, ...run });
  }

  #produce(load: Load, args: readonly string[]): Promise<string> {
    const common = ["--record-size", `${load.recordBytes}`, "--command-property", "acks=all"];
    return this.#runTool("ProducerPerformance", load, [...args, ...common]);
  }

  /** Gives the last line that it printed. */
  async #runTool(name: string, { topic, records }: Load, own: readonly string[]): Promise<string> {
    const args = ["--bootstrap-server", this.#bootstrap, "--topic", topic, "--num-records", `${records}`, ...own];
    return (await this.#program.call<string>("tool", { name, args })).trim().split("\n").at(-1) ?? "";
  }
}

export function withCluster(
  product: Product,
  brokers: number,
  work: (cluster: BenchCluster, clients: Clients) => Promise<void>,
): Promise<void> {
  return Workspace.use({}, async (workspace) => {
    const source = packagePath("bench", "clients", "Clients.java");
    const program = await JavaProgram.start(workspace, STOCK_VERSION, source, [], FULL_SPEED);
    const cluster = await BenchCluster.start(workspace, product, brokers);
    await work(cluster, new Clients(program, cluster)).finally(() => cluster.close());
  });
}
