import { once, setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { Loan } from "../base/buffer-pool.ts";
import { messageOf } from "../base/errors.ts";
import type { Logger } from "../base/logger.ts";
import { DecodeError } from "../protocol/reader.ts";
import type { Admitted } from "./admission.ts";
import type { Backlog } from "./backlog.ts";
import { type Budgets, ConnectionMemory } from "./connection-memory.ts";
import { type Dispatch, HangUp, type Peer } from "./dispatch.ts";
import { FrameSplitter } from "./framing.ts";
import type { ListenerGuard, LoginReply } from "./guards.ts";
import type { ListenerLimits } from "./limits.ts";
import type { LogRefusal } from "./refusal-log.ts";
import { Later, type Reply } from "./reply.ts";
import { ReplySender } from "./reply-sender.ts";
import type { Turns } from "./turns.ts";

/** A connection is not read while this many bytes wait, with a whole request among them. */
export const READ_AHEAD_BYTES = 64 * 1024;
/** A connection starts no request while it owes this many replies. */
export const MAX_OWED_REPLIES = 16;

export interface Service {
  readonly listenerName: string;
  readonly guard: ListenerGuard | undefined;
  readonly dispatch: Dispatch;
  readonly limits: ListenerLimits;
  readonly budgets: Budgets;
  readonly backlog: Backlog;
  readonly turns: Turns;
  /** Called once, when a peer that may make requests has sent a whole one. */
  readonly onFirstRequest: () => void;
  readonly logMalformed: LogRefusal;
  readonly logEviction: LogRefusal;
  readonly logger: Logger;
}

/**
 * Serves one request at a time, so that both effects and replies keep their order. Nothing more is served until the
 * socket has taken a large reply, so a slow reader holds one at most.
 */
export function serveConnection(admitted: Admitted, service: Service): void {
  const { listenerName, guard, dispatch, limits, backlog, turns, logger } = service;
  const { socket } = admitted;
  const login = guard?.sasl?.startLogin();
  let isStranger = login !== undefined;
  if (!isStranger) admitted.loggedIn();
  const ended = new AbortController();
  const gone = new AbortController();
  setMaxListeners(0, ended.signal, gone.signal);
  const replyLoan = new Loan();
  let afterReply: (() => void) | undefined;
  let heldUntilMs = 0;
  const memory = new ConnectionMemory(service.budgets, (problem) => {
    service.logEviction(peer.host, problem);
    socket.destroy();
  });
  const replies = new ReplySender(socket, memory, ended.signal);
  let peer: Peer = {
    memory,
    host: socket.remoteAddress ?? "",
    gone: gone.signal,
    replyLoan,
    principal: admitted.principal,
    listenerName,
    securityProtocol: guard?.protocol ?? "PLAINTEXT",
    afterReply(action) {
      afterReply = action;
    },
    holdBack(ms) {
      heldUntilMs = Math.max(heldUntilMs, performance.now() + ms);
    },
  };
  const waitOutHold = async (): Promise<void> => {
    for (let leftMs = heldUntilMs - performance.now(); leftMs > 0; leftMs = heldUntilMs - performance.now()) {
      await sleep(Math.min(leftMs, limits.maxIdleMs), undefined, { signal: ended.signal });
    }
    heldUntilMs = 0;
  };
  const splitter = new FrameSplitter(guard?.sasl?.maxFrameBytes ?? limits.maxRequestBytes);
  let hasAsked = false;
  let serving = false;
  /** A request has left the splitter, and has yet to reach its handler. */
  let isStarting = false;
  let isWaitingToRead = false;
  /** The request that has yet to come whole has had its wait for the backlog. */
  let hasQueued = false;

  const hangUp = (error: unknown): void => {
    const fields = { peer: peer.host, problem: messageOf(error) };
    if (error instanceof HangUp || socket.destroyed) logger.debug(fields, "closed a connection");
    else if (error instanceof DecodeError && isStranger) admitted.logRefusal(error.message);
    else if (error instanceof DecodeError) service.logMalformed(peer.host, error.message);
    else logger.error({ ...fields, err: error }, "a request handler failed");
    socket.destroy();
  };

  const answerLogin = async ({ frame, refusal }: LoginReply): Promise<void> => {
    if (isStranger && login?.principal) {
      isStranger = false;
      // A new object, so that nothing that was remembered of the stranger carries over.
      peer = { ...peer, principal: login.principal };
      splitter.maxFrameBytes = limits.maxRequestBytes;
      admitted.loggedIn();
    }
    await replies.send(frame);
    if (refusal === undefined) return;
    admitted.logRefusal(refusal);
    await once(socket.end(), "finish", { signal: ended.signal });
    socket.destroy();
  };

  const endIfSpent = (): void => {
    if (socket.readableEnded && (!serving || (!isStarting && splitter.bufferedBytes === 0))) socket.end();
  };

  const serveRequest = async (frame: Buffer): Promise<void> => {
    isStarting = true;
    hasQueued = false;
    memory.beginRequest(frame.length, splitter.bufferedBytes);
    if (heldUntilMs > 0) await waitOutHold();
    const backlogBytes = backlog.add(frame);
    try {
      const turn = turns.take(frame);
      if (turn !== undefined) await turn;
      isStarting = false;
      if (socket.destroyed) return;
      // The waits are returned, not awaited, so that they keep neither the request's frame nor its part of the backlog.
      const loginReply = login?.intercept(frame);
      if (loginReply !== undefined) return loginReply.then(answerLogin).then(() => void memory.endRequest(false));
      if (!hasAsked && !isStranger) {
        hasAsked = true;
        service.onFirstRequest();
      }
      endIfSpent();
      return answer(await dispatch(frame, peer));
    } finally {
      backlog.remove(backlogBytes);
    }
  };

  const answer = (reply: Reply): Promise<void> | undefined => {
    const keptBytes = memory.endRequest(reply instanceof Later);
    if (!(reply instanceof Later)) return replies.send(reply);
    const sent = replies.sendLater(reply.answer, keptBytes);
    sent.catch(hangUp);
    return replies.owedCount >= MAX_OWED_REPLIES ? sent : undefined;
  };

  const serveNext = (): Promise<void> | undefined => {
    const frame = socket.destroyed ? undefined : splitter.next();
    return frame && serveRequest(frame);
  };

  const serveWaiting = async (): Promise<void> => {
    serving = true;
    for (let served = serveNext(); served; served = serveNext()) {
      await served;
      if (socket.writableLength === 0 && !socket.destroyed) replyLoan.giveBack();
      else replyLoan.writeOff();
      if (!socket.destroyed) afterReply?.();
      afterReply = undefined;
    }
    serving = false;
    if (socket.isPaused() && !isWaitingToRead) socket.resume();
    endIfSpent();
  };

  /** Node reads megabytes from each socket before it turns to anything else, which for hundreds of them takes seconds. */
  const readOnInTurn = (): void => {
    const mustQueue = !hasQueued && backlog.isCrowded;
    const turn = mustQueue ? backlog.waitToRead() : turns.takeToRead();
    if (turn === undefined) return;
    hasQueued ||= mustQueue;
    isWaitingToRead = true;
    socket.pause();
    void turn.then(() => {
      isWaitingToRead = false;
      socket.resume();
    });
  };

  socket.on("data", (chunk: Buffer) => {
    try {
      splitter.add(chunk);
      const hasFrame = splitter.hasFrame();
      if (hasFrame && !serving) serveWaiting().catch(hangUp);
      else memory.noteBuffered(splitter.bufferedBytes);
      const isAhead = splitter.bufferedBytes >= READ_AHEAD_BYTES;
      if ((isStranger || isAhead) && splitter.hasFrame()) socket.pause();
      else if (isAhead) readOnInTurn();
    } catch (error) {
      hangUp(error);
    }
  });
  // A producer with acks=0 may hang up right after its last write, and all that it sent must still be appended.
  socket.allowHalfOpen = true;
  socket.on("end", () => {
    gone.abort();
    endIfSpent();
  });
  socket.on("close", () => {
    gone.abort();
    ended.abort();
    memory.close();
  });
  socket.setTimeout(limits.maxIdleMs, () => socket.destroy());
}
