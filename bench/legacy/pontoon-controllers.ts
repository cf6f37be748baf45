// Pontoon's controllers beside a legacy cluster, at their defaults.
import { MigrationClient } from "../../migration/phases/service-client.ts";
import { type Child, waitUntil } from "../../migration/rehearsal/child.ts";
import { LOOPBACK } from "../../migration/rehearsal/ports.ts";
import type { Address } from "../../src/base/address.ts";
import { systemClock } from "../../src/base/clock.ts";
import { PONTOON } from "../products.ts";
import type { LegacyCluster } from "./legacy-cluster.ts";

/** The quorum, gRPC, the console and the gateway. */
const PORTS_PER_CONTROLLER = 4;
const FIRST_ID = 3000;
const PATIENCE_MS = 240_000;

const deadline = (): number => systemClock.nowMs() + PATIENCE_MS;

export class PontoonControllers {
  /** Where each listens for the quorum. */
  readonly all: readonly { readonly address: Address }[];
  readonly #processes: readonly Child[];
  readonly #client: MigrationClient;

  /** Returns once one of them leads. */
  static async start({ workspace, zookeeperConnect }: LegacyCluster, count: number): Promise<PontoonControllers> {
    const firstPort = await workspace.ports.take(count * PORTS_PER_CONTROLLER);
    const ports = Array.from({ length: count }, (_, at) => firstPort + at * PORTS_PER_CONTROLLER);
    const processes = ports.map((port, at) => {
      const name = `controller-${FIRST_ID + at}`;
      const properties = {
        "process.roles": "controller",
        "node.id": String(FIRST_ID + at),
        "controller.quorum.voters": ports.map((each, index) => `${FIRST_ID + index}@${LOOPBACK}:${each}`).join(),
        "controller.listener.names": "CONTROLLER",
        listeners: `CONTROLLER://${LOOPBACK}:${port}`,
        "pontoon.gateway.listeners": `PLAINTEXT://${LOOPBACK}:${port + 3}`,
        "metadata.log.dir": workspace.path(name),
        "zookeeper.connect": zookeeperConnect,
      };
      const file = workspace.writeProperties(`${name}.properties`, Object.entries(properties));
      return workspace.spawn(name, PONTOON.command(file));
    });
    await Promise.all(processes.map((child) => child.waitForLog("a controller to start", /"msg":"started"/)));
    const addresses = ports.map((port) => ({ host: LOOPBACK, port: port + 1 }));
    const client = new MigrationClient({ addresses, clock: systemClock });
    await client.status(deadline());
    return new PontoonControllers(ports, processes, client);
  }

  private constructor(ports: readonly number[], processes: readonly Child[], client: MigrationClient) {
    this.all = ports.map((port) => ({ address: { host: LOOPBACK, port } }));
    this.#processes = processes;
    this.#client = client;
  }

  /** The first, for a quorum of one. */
  get process(): Child {
    return this.#processes[0] as Child;
  }

  /** As `migrate start`: preflight, and then the import begins. */
  async begin(): Promise<void> {
    const { passed, findings } = await this.#client.start([], deadline());
    if (!passed) throw new Error(`Preflight failed: ${JSON.stringify(findings.filter(({ level }) => level !== "ok"))}`);
  }

  async untilTakenOver(): Promise<void> {
    await waitUntil("the handshake", async () => (await this.#client.status(deadline())).takenOver, PATIENCE_MS);
  }

  /** As a load. It may see a direct write that is on its way, so its verdict is not asked. */
  async verify(): Promise<void> {
    await this.#client.verify(deadline(), 1);
  }

  /** Since they started. */
  electionsWon(): number {
    return this.#processes.flatMap((child) => child.log().match(/became the active controller/g) ?? []).length;
  }
}
