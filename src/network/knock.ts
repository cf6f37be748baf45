import { connect } from "node:net";
import type { Address } from "../base/address.ts";
import { systemCodeOf } from "../base/errors.ts";

const TIMEOUT_MS = 5_000;

/** What a connection to an address finds. Only a refusal shows that no process is there. */
export type Knock = (address: Address) => Promise<"accepted" | "refused" | "unanswered">;

/** It sends nothing, so it needs no login, and it also finds a process that is frozen. */
export const tcpKnock: Knock = ({ host, port }) =>
  new Promise((resolve) => {
    const socket = connect({ host, port, timeout: TIMEOUT_MS });
    const finish = (answer: Awaited<ReturnType<Knock>>): void => {
      socket.destroy();
      resolve(answer);
    };
    socket.on("connect", () => finish("accepted"));
    socket.on("timeout", () => finish("unanswered"));
    socket.on("error", (error) => finish(systemCodeOf(error) === "ECONNREFUSED" ? "refused" : "unanswered"));
  });
