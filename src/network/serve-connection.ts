import { once, setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../base/errors.ts";
import type { Logger } from "../base/logger.ts";
import { DecodeError } from "../protocol/reader.ts";
import type { Admitted } from "./admission.ts";
import { type Dispatch, HangUp, type Peer } from "./dispatch.ts";
import { FrameSplitter, MAX_FRAME_BYTES, writeFrame } from "./framing.ts";
import type { ListenerGuard, LoginReply } from "./guards.ts";
import { type Frame, Later } from "./reply.ts";

/** A connection is not read while this many of its requests, or this many bytes of them, wait. */
const MAX_WAITING_REQUESTS = 64;
const MAX_WAITING_BYTES = 4 * 1024 * 1024;
/** A connection starts no request while it owes this many replies. */
const MAX_OWED_REPLIES = 16;
const IDLE_TIMEOUT_MS = 600_000;

export interface Service {
  readonly listenerName: string;
  readonly guard: ListenerGuard | undefined;
  readonly dispatch: Dispatch;
  readonly logger: Logger;
}

/**
 * Serves one request at a time, so that both effects and replies keep their order. Nothing more is served until the
 * socket has taken a large reply, so a slow reader holds one at most.
 */
export function serveConnection(admitted: Admitted, { listenerName, guard, dispatch, logger }: Service): void {
  const { socket } = admitted;
  const login = guard?.sasl?.startLogin();
  let isStranger = login !== undefined;
  if (!isStranger) admitted.loggedIn();
  const ended = new AbortController();
  setMaxListeners(0, ended.signal);
  let heldUntilMs = 0;
  let peer: Peer = {
    host: socket.remoteAddress ?? "",
    gone: ended.signal,
    principal: admitted.principal,
    listenerName,
    securityProtocol: guard?.protocol ?? "PLAINTEXT",
    holdBack(ms) {
      heldUntilMs = Math.max(heldUntilMs, performance.now() + ms);
    },
  };
  const waitOutHold = async (): Promise<void> => {
    for (let leftMs = heldUntilMs - performance.now(); leftMs > 0; leftMs = heldUntilMs - performance.now()) {
      await sleep(Math.min(leftMs, IDLE_TIMEOUT_MS), undefined, { signal: ended.signal });
    }
    heldUntilMs = 0;
  };
  const splitter = new FrameSplitter(guard?.sasl?.maxFrameBytes);
  const waiting: Buffer[] = [];
  let waitingBytes = 0;
  let serving = false;
  let owedCount = 0;
  let owedSent = Promise.resolve();

  const hangUp = (error: unknown): void => {
    const fields = { peer: peer.host, problem: messageOf(error) };
    if (error instanceof HangUp || socket.destroyed) logger.debug(fields, "closed a connection");
    else if (error instanceof DecodeError) logger.warn(fields, "closed a connection that sent a malformed request");
    else logger.error({ ...fields, err: error }, "a request handler failed");
    socket.destroy();
  };

  const send = (frame: Frame): Promise<unknown> | undefined =>
    writeFrame(socket, frame) ? undefined : once(socket, "drain", { signal: ended.signal });

  const sendLater = (answer: Promise<Frame>): void => {
    owedCount++;
    owedSent = Promise.all([answer, owedSent]).then(async ([frame]) => {
      await send(frame);
      owedCount--;
    });
    owedSent.catch(hangUp);
  };

  const answerLogin = async ({ frame, refusal }: LoginReply): Promise<void> => {
    if (isStranger && login?.principal) {
      isStranger = false;
      // A new object, so that nothing that was remembered of the stranger carries over.
      peer = { ...peer, principal: login.principal };
      splitter.maxFrameBytes = MAX_FRAME_BYTES;
      admitted.loggedIn();
    }
    await owedSent;
    await send(frame);
    if (refusal === undefined) return;
    admitted.logRefusal(refusal);
    await once(socket.end(), "finish", { signal: ended.signal });
    socket.destroy();
  };

  const serveWaiting = async (): Promise<void> => {
    serving = true;
    for (let frame = waiting.shift(); frame && !socket.destroyed; frame = waiting.shift()) {
      if (heldUntilMs > 0) await waitOutHold();
      waitingBytes -= frame.length;
      const loginReply = login?.intercept(frame);
      if (loginReply !== undefined) {
        await answerLogin(await loginReply);
        continue;
      }
      const reply = await dispatch(frame, peer);
      if (reply instanceof Later) {
        sendLater(reply.answer);
        if (owedCount >= MAX_OWED_REPLIES) await owedSent;
      } else {
        if (owedCount > 0) await owedSent;
        await send(reply);
      }
    }
    serving = false;
    socket.resume();
  };

  socket.on("data", (chunk: Buffer) => {
    try {
      for (const frame of splitter.push(chunk)) {
        waiting.push(frame);
        waitingBytes += frame.length;
      }
    } catch (error) {
      if (isStranger) admitted.logRefusal(messageOf(error));
      hangUp(isStranger ? new HangUp(messageOf(error)) : error);
      return;
    }
    if (waiting.length >= (isStranger ? 1 : MAX_WAITING_REQUESTS) || waitingBytes >= MAX_WAITING_BYTES) socket.pause();
    if (!serving) serveWaiting().catch(hangUp);
  });
  socket.on("close", () => ended.abort());
  socket.setTimeout(IDLE_TIMEOUT_MS, () => socket.destroy());
}
