// Bare sockets to a node that the test has started, for peers that behave as no client library would.
import { once } from "node:events";
import { connect, type Socket } from "node:net";
import { LOOPBACK } from "../../migration/rehearsal/ports.ts";
import { writeRequestHeader } from "../../src/protocol/headers.ts";
import type { Api } from "../../src/protocol/message.ts";
import { ApiVersions } from "../../src/protocol/messages/api-versions.ts";
import { Writer } from "../../src/protocol/writer.ts";

export function sizePrefix(sizeBytes: number) {
  const prefix = Buffer.alloc(4);
  prefix.writeInt32BE(sizeBytes);
  return prefix;
}

/** With its size in front. */
export function requestBytes(api: Api, request: object = {}, apiVersion = api.versions.max) {
  const writer = new Writer();
  writeRequestHeader(writer, api, { apiVersion, correlationId: 1, clientId: "raw" });
  api.request.write(writer, request, apiVersion);
  return Buffer.concat([sizePrefix(writer.length), writer.finish()]);
}

const HELLO = requestBytes(ApiVersions, {}, 0);

export class RawPeers {
  readonly #sockets: Socket[] = [];

  /** It reads nothing unless it is told to. */
  async connect(port: number) {
    const socket = connect({ host: LOOPBACK, port }).pause();
    this.#sockets.push(socket);
    await once(socket, "connect").catch(() => {});
    return socket.on("error", () => {});
  }

  /** Whether the node answers a request on it, or else closes it. */
  isServed(socket: Socket) {
    return new Promise<boolean>((resolve) => {
      if (socket.destroyed) resolve(false);
      socket.once("data", () => resolve(true)).once("close", () => resolve(false));
      socket.resume().write(HELLO);
    });
  }

  async isAdmitted(port: number) {
    return this.isServed(await this.connect(port));
  }

  close() {
    for (const socket of this.#sockets.splice(0)) socket.destroy();
  }
}
