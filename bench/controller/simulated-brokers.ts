// Brokers that register and heartbeat. They hold no data, and do not fetch the metadata log.
import { LOOPBACK } from "../../migration/rehearsal/ports.ts";
import { delay, systemClock } from "../../src/base/clock.ts";
import { systemRandom } from "../../src/base/random.ts";
import { randomUuid } from "../../src/base/uuid.ts";
import { ApiVersions } from "../../src/protocol/messages/api-versions.ts";
import { BrokerHeartbeat } from "../../src/protocol/messages/broker-heartbeat.ts";
import { BrokerRegistration } from "../../src/protocol/messages/broker-registration.ts";
import { DescribeCluster, EndpointType } from "../../src/protocol/messages/describe-cluster.ts";
import { type ControllerClient, PATIENCE_MS, type Voters } from "./voters.ts";

/** Both as a real broker has them. */
const HEARTBEAT_INTERVAL_MS = 2_000;
const HEARTBEAT_TIMEOUT_MS = 4_500;

export class SimulatedBroker {
  readonly #id: number;
  readonly #epoch: bigint;
  readonly #client: ControllerClient;
  readonly #stopping = new AbortController();

  /** Returns once it is unfenced. It supports whatever the controller does. */
  static async start(voters: Voters, brokerId: number): Promise<SimulatedBroker> {
    const client = voters.connect();
    const { clusterId } = await client.call((to) =>
      to.call(DescribeCluster, { endpointType: EndpointType.CONTROLLER }),
    );
    const { supportedFeatures } = await client.call((to) =>
      to.call(ApiVersions, { clientSoftwareName: "bench", clientSoftwareVersion: "1" }),
    );
    const registration = {
      brokerId,
      clusterId,
      incarnationId: randomUuid(systemRandom),
      listeners: [{ name: "PLAINTEXT", host: LOOPBACK, port: 1 }],
      features: supportedFeatures.map(({ name, minVersion, maxVersion }) => ({
        name,
        minSupportedVersion: minVersion,
        maxSupportedVersion: maxVersion,
      })),
      rack: null,
      logDirs: [randomUuid(systemRandom)],
    };
    const { brokerEpoch } = await client.call((to) => to.call(BrokerRegistration, registration));
    const broker = new SimulatedBroker(brokerId, brokerEpoch, client);
    while (await broker.#heartbeat(false, PATIENCE_MS));
    broker.#keepHeartbeating().catch((error: unknown) => {
      if (!broker.#stopping.signal.aborted) console.error(`Broker ${brokerId} has stopped heartbeating.`, error);
    });
    return broker;
  }

  private constructor(id: number, epoch: bigint, client: ControllerClient) {
    this.#id = id;
    this.#epoch = epoch;
    this.#client = client;
  }

  /** Asking spares the wait for its lease to run out, which would be the same for both products. */
  async fence(): Promise<void> {
    this.stop();
    if (!(await this.#heartbeat(true, PATIENCE_MS))) throw new Error(`Broker ${this.#id} was not fenced.`);
  }

  stop(): void {
    this.#stopping.abort();
  }

  async #keepHeartbeating(): Promise<void> {
    const { signal } = this.#stopping;
    while (!signal.aborted) {
      await this.#heartbeat(false, HEARTBEAT_TIMEOUT_MS);
      await delay(systemClock, HEARTBEAT_INTERVAL_MS, signal);
    }
  }

  /** Says whether it is fenced. */
  async #heartbeat(wantFence: boolean, timeoutMs: number): Promise<boolean> {
    const request = { brokerId: this.#id, brokerEpoch: this.#epoch, currentMetadataOffset: this.#epoch, wantFence };
    return (await this.#client.call((to) => to.call(BrokerHeartbeat, request, { timeoutMs }))).isFenced;
  }
}
