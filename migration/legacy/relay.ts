import type { Leadership } from "../../src/controller/leadership.ts";
import type { Client, Dial } from "../../src/network/client.ts";
import { NetworkError } from "../../src/network/connection.ts";
import { HangUp, type Peer } from "../../src/network/dispatch.ts";
import { endpointOf } from "./config.ts";

/** Passes clients' requests, unchanged, to a real broker's listener of the same name. */
export class Relay {
  readonly #listenerName: string;
  readonly #dial: Dial;
  readonly #upstreams = new WeakMap<Peer, Client>();

  constructor(listenerName: string, dial: Dial) {
    this.#listenerName = listenerName;
    this.#dial = dial;
  }

  /** If the broker fails, so does the client's connection, and the client looks elsewhere. */
  async send(frame: Buffer, peer: Peer, leadership: Leadership | undefined): Promise<Buffer> {
    if (!leadership || peer.gone.aborted) throw new HangUp("this controller is not acting for the cluster");
    const upstream = this.#upstreams.get(peer) ?? this.#connect(peer, leadership);
    try {
      return await upstream.relay(frame);
    } catch (error) {
      throw error instanceof NetworkError ? new HangUp(error.message) : error;
    }
  }

  /** A legacy broker is preferred, as its answers list the gateway that the client is talking to. */
  #connect(peer: Peer, { ledger, random }: Leadership): Client {
    const running = [...ledger.released.brokers.values()].filter(
      (broker) => !broker.fenced && !broker.shuttingDown && endpointOf(broker, this.#listenerName),
    );
    const choices = running.some(({ vouched }) => vouched) ? running.filter(({ vouched }) => vouched) : running;
    const broker = choices.length > 0 ? choices[random.below(choices.length)] : undefined;
    const endpoint = broker && endpointOf(broker, this.#listenerName);
    if (!endpoint) throw new HangUp(`no running broker has a listener named ${this.#listenerName}`);
    const upstream = this.#dial(endpoint);
    this.#upstreams.set(peer, upstream);
    peer.gone.addEventListener("abort", () => upstream.close());
    return upstream;
  }
}
