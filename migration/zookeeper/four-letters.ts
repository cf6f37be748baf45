// ZooKeeper's plain-text commands. A server answers only those in its 4lw.commands.whitelist, by default just `srvr`.

import { connect } from "node:net";
import { addAbortSignal } from "node:stream";
import type { ConnectionOptions } from "node:tls";
import { type Address, formatAddress } from "../../src/base/address.ts";
import { connectSecurely } from "../../src/network/connection.ts";

const TIMEOUT_MS = 2_000;
/** Enough for 50,000 connections. */
const MAX_REPLY_CHARACTERS = 16 * 1024 * 1024;

/** Who is connected to one server. */
export interface ServerClients {
  readonly server: string;
  /** Undefined if it will not list them. */
  readonly sessions: readonly { readonly id: bigint; readonly host: string }[] | undefined;
  /** Undefined if it will not count them either. */
  readonly connectionCount: number | undefined;
}

/** Empty if there is no answer. */
export function askFourLetters(
  server: Address,
  word: "srvr" | "cons" | "dump",
  tls?: ConnectionOptions,
): Promise<string> {
  return new Promise((resolve) => {
    let reply = "";
    const socket = (tls ? connectSecurely(server, tls) : connect(server.port, server.host)).setEncoding("latin1");
    addAbortSignal(AbortSignal.timeout(TIMEOUT_MS), socket);
    socket.on("data", (text) => {
      reply += text;
      if (reply.length > MAX_REPLY_CHARACTERS) socket.destroy();
    });
    socket.on("error", () => {}).on("close", () => resolve(reply));
    socket.write(word);
  });
}

export async function askForClients(server: Address, tls?: ConnectionOptions): Promise<ServerClients> {
  const count = /^Connections: (\d+)/m.exec(await askFourLetters(server, "srvr", tls))?.[1];
  // The connection that asks is always listed, and has no session.
  const lines = [
    ...(await askFourLetters(server, "cons", tls)).matchAll(/^ \S*\/(\S+):\d+\[\d+\]\((?:.*\bsid=(0x[0-9a-f]+))?/gm),
  ];
  const sessions = lines.flatMap(([, host = "", id]) => (id ? [{ id: BigInt.asIntN(64, BigInt(id)), host }] : []));
  return {
    server: formatAddress(server),
    sessions: lines.length > 0 ? sessions : undefined,
    connectionCount: count === undefined ? undefined : Math.max(0, Number(count) - 1),
  };
}
