import { EventEmitter } from "node:events";
import { formatAddress } from "../../src/base/address.ts";
import { every } from "../../src/base/clock.ts";
import { Lane, Wakeup } from "../../src/base/concurrency.ts";
import type { Broker } from "../../src/metadata/image.ts";
import type { Dial } from "../../src/network/client.ts";
import { confirmRemovalRecord, removalsOf } from "../mirror/removals.ts";
import { legacyBrokers } from "../mirror/state.ts";
import { onRelease, type Tenure } from "../mirror/tenure.ts";
import { dropNeedlessVacated } from "../mirror/vacated.ts";
import { Channel } from "./channel.ts";
import { endpointOf, type LegacyConfig } from "./config.ts";
import { type BrokerProbe, unsupportedReason } from "./probe.ts";

const REMOVAL_CHECK_INTERVAL_MS = 250;

/** Tells every live legacy broker of each released image, as Kafka's own controller would. */
export class LegacyDriver {
  readonly #tenure: Tenure;
  readonly config: LegacyConfig;
  readonly #dial: Dial;
  readonly #channels = new Map<number, Channel>();
  readonly #lanes = { listings: new Lane(), encodings: new Lane() };
  readonly #events = new EventEmitter<{ progress: [] }>().setMaxListeners(0);

  /** It runs until the tenure ends. */
  constructor(tenure: Tenure, config: LegacyConfig, dial: Dial) {
    this.#tenure = tenure;
    this.config = config;
    this.#dial = dial;
    this.#matchChannels();
    onRelease(tenure, ({ delta }) => {
      for (const channel of this.#channels.values()) channel.released(delta);
      if (delta.brokers.size > 0) this.#matchChannels();
    });
    const { clock } = tenure.leadership.context;
    tenure.scope.onEnd(every(clock, REMOVAL_CHECK_INTERVAL_MS, () => tenure.scope.spawn(this.#confirmForOthers())));
  }

  /** Waits until each reachable broker has answered all that is released now, or for the deadline. */
  async settled(timeoutMs: number): Promise<void> {
    const { leadership, scope } = this.#tenure;
    const { endOffset } = leadership.ledger.released;
    const progressed = new Wakeup();
    const isBehind = ({ sentOffset, problem }: Channel): boolean => sentOffset < endOffset && !problem;
    this.#events.on("progress", progressed.raise);
    try {
      const isSettled = (): boolean => ![...this.#channels.values()].some(isBehind);
      await progressed.until(isSettled, scope.signal, leadership.context.clock, timeoutMs);
    } finally {
      this.#events.off("progress", progressed.raise);
    }
  }

  /** Whether this registration of a legacy broker has been given a whole image. */
  hasTold(brokerId: number): boolean {
    return (this.#channels.get(brokerId)?.sentOffset ?? -1n) >= 0n;
  }

  /** One that is not being driven is checked anyway when it is first told of its replicas. */
  checkReplicasOf(brokerId: number): void {
    this.#channels.get(brokerId)?.checkReplicas();
  }

  /** Undefined until the broker has answered. */
  probeOf(brokerId: number): BrokerProbe | undefined {
    return this.#channels.get(brokerId)?.probe;
  }

  /** What keeps the controller from working with a live legacy broker, and the fix. Empty if nothing does. */
  problemOf(broker: Broker): string {
    const missing = this.#listenerNames().find((name) => !endpointOf(broker, name));
    if (missing) return `It has no listener named ${missing}. Give it one, and restart it.`;
    const channel = this.#channels.get(broker.id);
    if (channel?.problem)
      return `The controller cannot reach it (${channel.problem}). Check the broker and the network.`;
    const reason = channel?.probe && unsupportedReason(channel.probe);
    return reason ? `It ${reason}. Restart it with a supported release and settings.` : "";
  }

  #listenerNames(): [control: string, data: string] {
    const { controlPlaneListenerName, interBrokerListenerName } = this.config;
    return [controlPlaneListenerName ?? interBrokerListenerName, interBrokerListenerName];
  }

  /** A new epoch is a process that knows nothing, or one that missed changes, so it gets a channel that starts afresh. */
  #matchChannels(spent?: Channel): void {
    const { leadership, claim, scope } = this.#tenure;
    const live = legacyBrokers(leadership.ledger.released).filter(({ fenced }) => !fenced);
    const keyOf = ({ id, epoch, endpoints }: Broker): string => `${id} ${epoch} ${endpoints.map(formatAddress)}`;
    for (const [id, channel] of this.#channels) {
      const isCurrent = live.some((broker) => keyOf(broker) === keyOf(channel.options.recipient.broker));
      if (isCurrent && channel !== spent) continue;
      channel.close();
      this.#channels.delete(id);
    }
    for (const broker of live.filter(({ id }) => !this.#channels.has(id))) {
      const [controlAddress, dataAddress] = this.#listenerNames().map((name) => endpointOf(broker, name));
      if (!controlAddress || !dataAddress) {
        leadership.context.logger.error(
          { brokerId: broker.id, problem: this.problemOf(broker) },
          "cannot drive a broker",
        );
        continue;
      }
      const recipient = { config: this.config, controllerEpoch: claim.controllerEpoch, broker };
      const onProgress = (): void => void this.#events.emit("progress");
      const channel: Channel = new Channel({
        tenure: this.#tenure,
        dial: this.#dial,
        recipient,
        controlAddress,
        dataAddress,
        onProgress,
        replace: () => this.#matchChannels(channel),
        ...this.#lanes,
      });
      this.#channels.set(broker.id, channel);
      scope.spawn(channel.run());
    }
    this.#events.emit("progress");
  }

  /** An upgraded broker lets go of a deleted topic by applying the log, and an unregistered one is not waited for. */
  async #confirmForOthers(): Promise<void> {
    const { leadership } = this.#tenure;
    const { working, released } = leadership.ledger;
    const records = removalsOf(working).flatMap((removal) => {
      const done = removal.brokerIds.filter((id) => {
        const broker = working.brokers.get(id);
        if (!broker) return released.endOffset > removal.offset;
        return !broker.vouched && !broker.fenced && leadership.leases.appliedOffsetOf(broker) > removal.offset;
      });
      return done.length > 0 ? [confirmRemovalRecord(removal, done)] : [];
    });
    leadership.append([...records, ...dropNeedlessVacated(working)]);
  }
}
