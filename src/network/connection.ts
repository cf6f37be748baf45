import { isIP, type Socket } from "node:net";
import { type ConnectionOptions, connect as connectTls } from "node:tls";
import { type Address, formatAddress } from "../base/address.ts";
import { messageOf, systemCodeOf } from "../base/errors.ts";
import { FrameSplitter, writeFrame } from "./framing.ts";
import type { ClientGuard } from "./guards.ts";
import { connectWithSharedReads } from "./shared-reads.ts";

/** The peer could not be reached or did not answer. A request that fails so may still have taken effect. */
export class NetworkError extends Error {
  override readonly name = "NetworkError";
  /** Nothing listens at the address, so the peer's process is known to be gone. */
  readonly refused: boolean;

  constructor(address: Address, problem: string, refused = false) {
    super(`${formatAddress(address)}: ${problem}`);
    this.refused = refused;
  }
}

export function connectSecurely({ host, port }: Address, options: ConnectionOptions): Socket {
  return connectTls({ ...options, host, port, servername: isIP(host) ? undefined : host });
}

/** Undefined if it is the network that failed under a TLS socket. */
export function tlsProblemOf(error: Error & { reason?: string; syscall?: string }): string | undefined {
  const isNetwork = error.syscall || systemCodeOf(error) === "ECONNRESET" || error instanceof AggregateError;
  return isNetwork ? undefined : (error.reason ?? error.message);
}

interface Exchange {
  readonly resolve: (frame: Buffer) => void;
  readonly reject: (error: NetworkError) => void;
  readonly timer: NodeJS.Timeout;
}

/** One outgoing socket. Replies come in request order, so any failure or timeout ends the connection. */
export class Connection {
  readonly #address: Address;
  readonly #socket: Socket;
  readonly #waiting: Exchange[] = [];
  #failure: NetworkError | undefined;

  constructor(address: Address, guard?: ClientGuard) {
    this.#address = address;
    this.#socket = guard?.tls ? connectSecurely(address, guard.tls) : connectWithSharedReads(address);
    this.#socket.setNoDelay().setKeepAlive(true);
    const splitter = new FrameSplitter();
    this.#socket.on("data", (chunk: Buffer) => {
      try {
        for (const frame of splitter.push(chunk)) this.#receive(frame);
      } catch (error) {
        this.close(`the reply is not Kafka's plaintext protocol (${messageOf(error)})`);
      }
    });
    this.#socket.on("error", (error) => {
      const code = systemCodeOf(error);
      const tlsProblem = guard?.tls && tlsProblemOf(error);
      if (tlsProblem) {
        const failure = new NetworkError(address, `TLS failed for ${guard.origin}: ${tlsProblem}`);
        guard.onRefused?.(failure.message);
        this.#fail(failure);
        return;
      }
      const refused = code === "ECONNREFUSED";
      this.#fail(new NetworkError(address, refused ? "connection refused" : error.message || String(code), refused));
    });
    this.#socket.on("close", () => this.close("the peer closed the connection"));
  }

  get isOpen(): boolean {
    return this.#failure === undefined;
  }

  exchange(frame: Buffer, timeoutMs: number): Promise<Buffer> {
    if (this.#failure) return Promise.reject(this.#failure);
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => this.close(`no reply within ${timeoutMs} ms`), timeoutMs);
      this.#waiting.push({ resolve, reject, timer });
      writeFrame(this.#socket, frame);
    });
  }

  close(reason = "the connection was closed"): void {
    this.#fail(new NetworkError(this.#address, reason));
  }

  #receive(frame: Buffer): void {
    const exchange = this.#waiting.shift();
    if (!exchange) throw new Error("it answers no request");
    clearTimeout(exchange.timer);
    exchange.resolve(frame);
  }

  #fail(failure: NetworkError): void {
    this.#failure ??= failure;
    this.#socket.destroy();
    for (const { timer, reject } of this.#waiting.splice(0)) {
      clearTimeout(timer);
      reject(this.#failure);
    }
  }
}
