import { type Address, formatAddress } from "../../src/base/address.ts";
import type { Wire } from "../../src/network/client.ts";
import { NetworkError } from "../../src/network/connection.ts";
import { type Dispatch, HangUp } from "../../src/network/dispatch.ts";
import { wholeFrame } from "../../src/network/reply.ts";
import { testPeer } from "../support/peer.ts";
import type { Process } from "./process.ts";
import type { World } from "./world.ts";

const RETRANSMIT_MS = 200;

interface Listener {
  readonly process: Process;
  readonly dispatch: Dispatch;
}

/**
 * As TCP behaves. A cut link holds its packets, and delivers them long after their sender has given up, tried again or
 * died, which is how a request comes twice. A drop takes the connection with it, before or after the request is served.
 */
export class Network {
  /** In thousandths, for each message. */
  rates = { drop: 0, longDelay: 0 };
  /** Links that are down, as `from>to`. */
  readonly cut = new Set<string>();
  readonly listeners = new Map<string, Listener>();

  constructor(readonly world: World) {}

  listen(process: Process, port: number, dispatch: Dispatch) {
    const address = formatAddress({ host: process.host, port });
    this.listeners.set(address, { process, dispatch });
    process.onExit.add(() => this.listeners.delete(address));
  }

  connect(client: Process, address: Address): Wire {
    return new Connection(this, client, address);
  }

  /** One direction of a connection. What it is given happens at the far end, in order. */
  pipe(from: string, to: string) {
    const { timeline, random } = this.world;
    const link = `${from}>${to}`;
    const queue: (() => void)[] = [];
    const carry = () => timeline.after(1 + random.below(this.#happens(this.rates.longDelay) ? 3000 : 4), arrive);
    const arrive = () => {
      if (this.cut.has(link)) return timeline.after(RETRANSMIT_MS, arrive);
      const action = queue.shift();
      if (queue.length > 0) carry();
      return action?.();
    };
    return (action: () => void) => {
      if (queue.push(action) === 1) carry();
    };
  }

  drops() {
    return this.#happens(this.rates.drop);
  }

  #happens(thousandths: number) {
    return thousandths > 0 && this.world.random.below(1000) < thousandths;
  }
}

/** Both ends of one connection that carries Kafka's frames. */
class Connection implements Wire {
  readonly #waiting: { resolve(frame: Buffer): void; reject(error: Error): void; cancel(): void }[] = [];
  readonly #gone = new AbortController();
  readonly #peer;
  readonly #up;
  readonly #down;
  #listener: Listener | undefined;
  #served: Promise<void> = Promise.resolve();
  #failure: NetworkError | undefined;

  constructor(
    readonly network: Network,
    readonly client: Process,
    readonly address: Address,
  ) {
    this.#peer = testPeer({ host: client.host, gone: this.#gone.signal });
    this.#up = network.pipe(client.host, address.host);
    this.#down = network.pipe(address.host, client.host);
    client.onExit.add(this.#leave);
    this.#up(() => {
      this.#listener = network.listeners.get(formatAddress(address));
      if (this.#listener) this.#listener.process.onExit.add(this.#hangUp);
      else this.#down(() => client.run(() => this.close("connection refused", true)));
    });
  }

  get isOpen() {
    return !this.#failure;
  }

  exchange(frame: Buffer, timeoutMs: number) {
    return new Promise<Buffer>((resolve, reject) => {
      if (this.#failure) return reject(this.#failure);
      const cancel = this.client.clock.after(timeoutMs, () => this.close(`no reply within ${timeoutMs} ms`));
      this.#waiting.push({ resolve, reject, cancel });
      const sent = Buffer.from(frame);
      if (this.client.isAlive) this.#up(() => this.#listener?.process.run(() => this.#receive(sent)));
    });
  }

  close(reason = "the connection was closed", refused = false) {
    if (this.#failure) return;
    this.#failure = new NetworkError(this.address, reason, refused);
    this.#leave();
    for (const { reject, cancel } of this.#waiting.splice(0)) {
      cancel();
      reject(this.#failure);
    }
  }

  readonly #leave = () => {
    this.client.onExit.delete(this.#leave);
    this.#up(() => this.#listener?.process.run(this.#hangUp));
  };

  readonly #hangUp = () => {
    if (this.#gone.signal.aborted) return;
    this.#listener?.process.onExit.delete(this.#hangUp);
    this.#gone.abort("gone");
    if (this.isOpen) this.#down(() => this.client.run(() => this.close("the peer closed the connection")));
  };

  #receive(frame: Buffer) {
    if (this.network.drops()) this.#hangUp();
    this.#served = this.#served.then(() => this.#serve(frame));
  }

  async #serve(frame: Buffer) {
    const { process, dispatch } = this.#listener as Listener;
    if (this.#gone.signal.aborted) return;
    try {
      const reply = Buffer.from(await wholeFrame(await dispatch(frame, this.#peer)));
      if (this.network.drops()) this.#hangUp();
      if (!this.#gone.signal.aborted) this.#down(() => this.client.run(() => this.#answer(reply)));
    } catch (error) {
      if (!(error instanceof HangUp) && process.isAlive) this.network.world.fail(error);
      this.#hangUp();
    }
  }

  #answer(reply: Buffer) {
    const exchange = this.#waiting.shift();
    exchange?.cancel();
    exchange?.resolve(reply);
  }
}

/** For a `catch`: a call that got no reply gives undefined. */
export function unlessUnanswered(error: unknown) {
  if (error instanceof NetworkError) return undefined;
  throw error;
}
