import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { type Address, formatAddress } from "../../../src/base/address.ts";
import { delay, systemClock } from "../../../src/base/clock.ts";
import { LOOPBACK } from "../ports.ts";

type Direction = "requests" | "replies";

/** A TCP proxy on loopback, for putting faults between clients and one server. */
export class FaultProxy {
  /** Bytes that have reached the proxy, whether or not they were passed on. */
  readonly bytes = { requests: 0, replies: 0 };
  /** Connections accepted so far. */
  connections = 0;
  readonly #server = createServer({ noDelay: true }, (client) => this.#accept(client));
  readonly #sockets = new Set<Socket>();
  readonly #held = new Map<Direction, (() => void)[]>();
  readonly #target: Address;
  #refusing = false;
  #lagMs = 0;
  /** Everything passes through it, so that a change of lag reorders nothing. */
  #passed = Promise.resolve();

  constructor(target: Address) {
    this.#target = target;
  }

  static async start(target: Address): Promise<FaultProxy> {
    const proxy = new FaultProxy(target);
    await once(proxy.#server.listen(0, LOOPBACK), "listening");
    return proxy;
  }

  get address(): Address {
    return { host: LOOPBACK, port: (this.#server.address() as AddressInfo).port };
  }

  get hostPort(): string {
    return formatAddress(this.address);
  }

  /** Like a network that drops packets: nothing passes, not even a hang-up, and new connections hear nothing. */
  stall(...directions: Direction[]): void {
    for (const direction of directions.length > 0 ? directions : (["requests", "replies"] as const)) {
      if (!this.#held.has(direction)) this.#held.set(direction, []);
    }
  }

  /** Delays whatever is sent from now on, in each direction. */
  lag(lagMs: number): void {
    this.#lagMs = lagMs;
  }

  /** Breaks every connection, losing what was stalled. Clients may connect again at once. */
  reset(): void {
    for (const socket of this.#sockets) socket.destroy();
  }

  /** Like a server that is down: breaks every connection, and each new one. */
  cut(): void {
    this.#refusing = true;
    this.reset();
  }

  /** Ends a stall or a cut. What was stalled arrives late, as it would over TCP. */
  heal(): void {
    this.#refusing = false;
    const held = [...this.#held.values()].flat();
    this.#held.clear();
    for (const deliver of held) deliver();
  }

  async close(): Promise<void> {
    this.cut();
    await new Promise((resolve) => this.#server.close(resolve));
  }

  #accept(client: Socket): void {
    this.connections++;
    if (this.#refusing) {
      client.destroy();
      return;
    }
    const upstream = connect({ ...this.#target, noDelay: true });
    this.#forward(client, upstream, "requests");
    this.#forward(upstream, client, "replies");
  }

  #forward(from: Socket, to: Socket, direction: Direction): void {
    const pass = (action: () => void): void => void (this.#held.get(direction)?.push(action) ?? action());
    const deliver = (action: () => void): void => {
      const due = this.#lagMs > 0 ? delay(systemClock, this.#lagMs) : undefined;
      this.#passed = this.#passed.then(() => due).then(() => pass(action));
    };
    this.#sockets.add(from);
    from.on("data", (chunk) => {
      this.bytes[direction] += chunk.length;
      deliver(() => to.writable && to.write(chunk));
    });
    // The close that follows an error is what gets passed on.
    from.on("error", () => {});
    from.on("close", () => {
      this.#sockets.delete(from);
      deliver(() => to.destroySoon());
    });
  }
}
