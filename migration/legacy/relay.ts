import type { Address } from "../../src/base/address.ts";
import type { Leadership } from "../../src/controller/leadership.ts";
import type { Broker } from "../../src/metadata/image.ts";
import type { Client, Dial } from "../../src/network/client.ts";
import { NetworkError } from "../../src/network/connection.ts";
import { HangUp, type Peer } from "../../src/network/dispatch.ts";
import { readRequestHeader } from "../../src/protocol/headers.ts";
import { Reader } from "../../src/protocol/reader.ts";
import { endpointOf } from "./config.ts";
import type { LegacyDriver } from "./driver.ts";
import { readdress } from "./readdress.ts";

/** What a node has while it holds the claim and drives the brokers. */
export interface Acting {
  readonly leadership: Leadership;
  readonly driver: LegacyDriver;
}

interface Upstream {
  readonly broker: Broker;
  readonly client: Client;
}

/**
 * Passes clients' requests to a real broker's inter-broker listener, the one on which a controller can log in. The
 * broker takes them for the controller's own, so whatever the client may not do must have been refused before.
 */
export class Relay {
  readonly #listenerName: string;
  readonly #dial: Dial;
  readonly #upstreams = new WeakMap<Peer, Upstream>();

  constructor(listenerName: string, dial: Dial) {
    this.#listenerName = listenerName;
    this.#dial = dial;
  }

  /** If the broker fails, so does the client's connection, and the client looks elsewhere. */
  async send(frame: Buffer, peer: Peer, acting: Acting | undefined): Promise<Buffer> {
    if (!acting || peer.gone.aborted) throw new HangUp("this controller is not acting for the cluster");
    try {
      const reply = await this.#clientFor(peer, acting).relay(frame);
      if (this.#listenerName === acting.driver.config.interBrokerListenerName) return reply;
      return readdress(reply, readRequestHeader(new Reader(frame)), (nodeId) => this.#addressOf(nodeId, acting));
    } catch (error) {
      throw error instanceof NetworkError ? new HangUp(error.message) : error;
    }
  }

  #addressOf(nodeId: number, { leadership, driver: { config } }: Acting): Address | undefined {
    const endpoints =
      nodeId === config.nodeId ? config.gateway : leadership.ledger.released.brokers.get(nodeId)?.endpoints;
    return endpoints?.find(({ name }) => name === this.#listenerName);
  }

  /** A peer keeps its broker for as long as that registration lasts. */
  #clientFor(peer: Peer, acting: Acting): Client {
    const kept = this.#upstreams.get(peer);
    if (kept) {
      const broker = acting.leadership.ledger.released.brokers.get(kept.broker.id);
      if (broker?.epoch === kept.broker.epoch && !broker.fenced) return kept.client;
      kept.client.close();
    }
    const upstream = this.#connect(acting);
    this.#upstreams.set(peer, upstream);
    if (!kept) peer.gone.addEventListener("abort", () => this.#upstreams.get(peer)?.client.close());
    return upstream.client;
  }

  /**
   * A legacy broker that has just started says that there are no topics until it is told, so it comes last.
   * Any other legacy broker comes first, as its answers list the gateway that the client is talking to.
   */
  #connect({ leadership: { ledger, random }, driver }: Acting): Upstream {
    const listenerName = driver.config.interBrokerListenerName;
    const running = [...ledger.released.brokers.values()].filter(
      (broker) => !broker.fenced && !broker.shuttingDown && endpointOf(broker, listenerName),
    );
    const ranks = [running.filter(({ id }) => driver.hasTold(id)), running.filter(({ vouched }) => !vouched), running];
    const choices = ranks.find(({ length }) => length > 0);
    const broker = choices?.[random.below(choices.length)];
    const endpoint = broker && endpointOf(broker, listenerName);
    if (!endpoint) throw new HangUp(`no running broker has a listener named ${listenerName}`);
    return { broker, client: this.#dial(endpoint) };
  }
}
