// What monitoring asks of every node. The answers name no topic, user or secret, so they need no login.
import type { Metric } from "../base/metrics.ts";
import { type HttpReply, textReply } from "./http.ts";

export interface Watched {
  /** Why the node cannot do its work just now, or empty. */
  unreadiness(): string;
  metrics(): readonly Metric[];
}

/** Undefined for any other path. */
export async function answerProbe(path: string, node: Watched): Promise<HttpReply | undefined> {
  const reply = await replyTo(path, node);
  // A secured port drops a connection on which nobody logs in, and that must not happen in the middle of a scrape.
  return reply && { ...reply, headers: { connection: "close" } };
}

async function replyTo(path: string, node: Watched): Promise<HttpReply | undefined> {
  switch (path) {
    // A node that cannot go on ends its process, so one that answers is alive.
    case "/healthz":
      return textReply(200, "ok");
    case "/readyz": {
      const reason = node.unreadiness();
      return reason ? textReply(503, reason) : textReply(200, "ready");
    }
    case "/metrics": {
      const { CONTENT_TYPE, exposition } = await import("./exposition.ts");
      return { status: 200, contentType: CONTENT_TYPE, body: await exposition(node.metrics()) };
    }
    default:
      return undefined;
  }
}
