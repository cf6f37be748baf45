import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { type Address, formatAddress } from "../../src/base/address.ts";

type Direction = "requests" | "replies";

/** A TCP proxy on loopback, for putting faults between one client and one server. */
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

  constructor(target: Address) {
    this.#target = target;
  }

  static async start(target: Address) {
    const proxy = new FaultProxy(target);
    await once(proxy.#server.listen(0, "127.0.0.1"), "listening");
    return proxy;
  }

  get address(): Address {
    return { host: "127.0.0.1", port: (this.#server.address() as AddressInfo).port };
  }

  get hostPort() {
    return formatAddress(this.address);
  }

  /** Like a network that drops packets: nothing passes, not even a hang-up, and new connections hear nothing. */
  stall(...directions: Direction[]) {
    for (const direction of directions.length > 0 ? directions : (["requests", "replies"] as const)) {
      if (!this.#held.has(direction)) this.#held.set(direction, []);
    }
  }

  /** Breaks every connection, losing what was stalled. Clients may connect again at once. */
  reset() {
    for (const socket of this.#sockets) socket.destroy();
  }

  /** Like a server that is down: breaks every connection, and each new one. */
  cut() {
    this.#refusing = true;
    this.reset();
  }

  /** Ends a stall or a cut. What was stalled arrives late, as it would over TCP. */
  heal() {
    this.#refusing = false;
    const held = [...this.#held.values()].flat();
    this.#held.clear();
    for (const deliver of held) deliver();
  }

  async close() {
    this.cut();
    await new Promise((resolve) => this.#server.close(resolve));
  }

  #accept(client: Socket) {
    this.connections++;
    if (this.#refusing) {
      client.destroy();
      return;
    }
    const upstream = connect({ ...this.#target, noDelay: true });
    this.#forward(client, upstream, "requests");
    this.#forward(upstream, client, "replies");
  }

  #forward(from: Socket, to: Socket, direction: Direction) {
    const deliver = (action: () => void) => this.#held.get(direction)?.push(action) ?? action();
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
