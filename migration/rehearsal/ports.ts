import { createServer, type Server } from "node:net";
import { invariant, OperatorError } from "../../src/base/errors.ts";
import { systemRandom } from "../../src/base/random.ts";

export const LOOPBACK = "127.0.0.1";

// Below the ephemeral range of every common system, so no outgoing connection takes a stopped node's port.
const FIRST_PORT = 12_000;
const BLOCK_PORTS = 32;
const BLOCK_COUNT = 600;

/**
 * Hands out loopback ports that no other pool on this machine will. Ports come in blocks, and a pool owns a block
 * while it listens on the block's first port: a lock that the system releases even if this process is killed.
 */
export class PortPool {
  readonly #locks: Server[] = [];
  #block = { next: 0, end: 0 };

  /** The first of `count` consecutive free ports. */
  async take(count = 1): Promise<number> {
    invariant(count >= 1 && count < BLOCK_PORTS, `a run of ${count} ports fits in a block`);
    while (this.#block.next + count > this.#block.end) this.#block = await this.#claimBlock();
    this.#block.next += count;
    return this.#block.next - count;
  }

  async release(): Promise<void> {
    this.#block = { next: 0, end: 0 };
    await Promise.all(this.#locks.splice(0).map(close));
  }

  async #claimBlock(): Promise<{ next: number; end: number }> {
    const offset = systemRandom.below(BLOCK_COUNT);
    for (let tried = 0; tried < BLOCK_COUNT; tried++) {
      const first = FIRST_PORT + ((offset + tried) % BLOCK_COUNT) * BLOCK_PORTS;
      const lock = await tryListen(first);
      if (!lock) continue;
      const probes = await Promise.all(Array.from({ length: BLOCK_PORTS - 1 }, (_, i) => tryListen(first + 1 + i)));
      await Promise.all(probes.filter((probe) => probe !== undefined).map(close));
      if (!probes.includes(undefined)) {
        this.#locks.push(lock.unref());
        return { next: first + 1, end: first + BLOCK_PORTS };
      }
      await close(lock);
    }
    throw new OperatorError(
      `Cannot listen on ${LOOPBACK} at any run of ports from ${FIRST_PORT} to ${FIRST_PORT + BLOCK_COUNT * BLOCK_PORTS}.`,
      "Free some of those ports, or allow this user to listen on them.",
    );
  }
}

function tryListen(port: number): Promise<Server | undefined> {
  return new Promise((resolve) => {
    const server = createServer((socket) => socket.destroy());
    server.on("error", () => resolve(undefined));
    server.listen(port, LOOPBACK, () => resolve(server));
  });
}

function close(server: Server): Promise<void> {
  return new Promise((resolve) => server.close(() => resolve()));
}
