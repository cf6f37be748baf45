// A quorum that was born on Apache Kafka, and Pontoon nodes that try to join it.
import assert from "node:assert/strict";
import { runTool } from "../../migration/rehearsal/java.ts";
import { LOOPBACK } from "../../migration/rehearsal/ports.ts";
import { resolveRelease } from "../../migration/rehearsal/release.ts";
import { StockController } from "../../migration/rehearsal/stock-controller.ts";
import type { Workspace } from "../../migration/rehearsal/workspace.ts";
import { type NodeProperties, PontoonNode } from "./pontoon-node.ts";

export const CLUSTER_ID = "apacheBornClusterId00A";
const FIRST_VOTER_ID = 3000;

interface Options {
  readonly release: string;
  /** For `kafka-storage format`. */
  readonly format: readonly string[];
  /** How many of Apache's controllers run, of how many voters. One of one by default. */
  readonly running?: number;
  readonly voters?: number;
  readonly properties?: NodeProperties;
}

export class ApacheQuorum {
  readonly controllers: StockController[] = [];
  readonly nodes: PontoonNode[] = [];
  readonly voters: string;
  readonly #workspace: Workspace;
  readonly #ports: readonly number[];

  static async start(workspace: Workspace, { release, format, running = 1, voters = 1, properties }: Options) {
    const ports: number[] = [];
    while (ports.length < voters) ports.push(await workspace.ports.take(3));
    const quorum = new ApacheQuorum(workspace, ports);
    const starts = ports.slice(0, running).map(async (port, index) => {
      const name = workspace.uniqueName("apache");
      const settings = {
        "process.roles": "controller",
        "node.id": String(FIRST_VOTER_ID + index),
        "controller.listener.names": "CONTROLLER",
        listeners: `CONTROLLER://${LOOPBACK}:${port}`,
        "log.dirs": workspace.path(name, "data"),
        ...(format.includes("--standalone")
          ? { "controller.quorum.bootstrap.servers": `${LOOPBACK}:${port}` }
          : { "controller.quorum.voters": quorum.voters }),
        ...properties,
      };
      const file = workspace.writeProperties(`${name}/controller.properties`, Object.entries(settings));
      const formatted = await runTool(release, "kafka.tools.StorageTool", [
        "format",
        "-t",
        CLUSTER_ID,
        "-c",
        file,
        ...format,
      ]);
      assert.equal(formatted.exitCode, 0, formatted.stdout + formatted.stderr);
      quorum.controllers[index] = new StockController(
        workspace,
        FIRST_VOTER_ID + index,
        await resolveRelease(release),
        file,
      );
      await quorum.controllers[index].start();
    });
    await Promise.all(starts);
    return quorum;
  }

  private constructor(workspace: Workspace, ports: readonly number[]) {
    this.#workspace = workspace;
    this.#ports = ports;
    this.voters = ports.map((port, index) => `${FIRST_VOTER_ID + index}@${LOOPBACK}:${port}`).join();
  }

  /** Of the first controller. */
  get address() {
    return `${LOOPBACK}:${this.#ports[0]}`;
  }

  /** It is not started. */
  async pontoonBroker(id: number, properties: NodeProperties = {}) {
    const port = await this.#workspace.ports.take();
    return this.#node(id, port, {
      "process.roles": "broker",
      listeners: `PLAINTEXT://${LOOPBACK}:${port}`,
      ...properties,
    });
  }

  /** With the id of a voter, or with the next one as if it were a voter. It is not started. */
  async pontoonController(index: number, properties: NodeProperties = {}) {
    const id = FIRST_VOTER_ID + index;
    const port = this.#ports[index] ?? (await this.#workspace.ports.take(3));
    const voters = index < this.#ports.length ? this.voters : `${this.voters},${id}@${LOOPBACK}:${port}`;
    return this.#node(id, port, { "process.roles": "controller", "controller.quorum.voters": voters, ...properties });
  }

  async close() {
    await Promise.all(this.nodes.map((node) => node.stop()));
    for (const { failure } of this.nodes) if (failure) throw failure;
  }

  #node(id: number, port: number, own: NodeProperties) {
    const properties = { "controller.quorum.voters": this.voters, ...own };
    const node = new PontoonNode(this.#workspace, { id, port, properties, asProcess: false });
    this.nodes.push(node);
    return node;
  }
}
