// What a listener lets its peers use.
import type { Settings } from "../base/settings.ts";
import { MAX_FRAME_BYTES } from "./framing.ts";

export interface ListenerLimits {
  readonly maxRequestBytes: number;
  /** Both for all of a listener's connections together. */
  readonly queuedRequestBytes: number;
  readonly queuedResponseBytes: number;
  readonly maxIdleMs: number;
}

export const DEFAULT_LIMITS: ListenerLimits = {
  maxRequestBytes: MAX_FRAME_BYTES,
  queuedRequestBytes: 512 * 1024 * 1024,
  queuedResponseBytes: 512 * 1024 * 1024,
  maxIdleMs: 600_000,
};

/** No timer runs for longer. */
const MAX_IDLE_MS = 2 ** 31 - 1;

export function listenerLimitsOf(settings: Settings): ListenerLimits {
  const long = (key: string, min: number, fallback: number): number =>
    settings.integer(key, { min, max: 2 ** 63, fallback });
  const queuedRequestBytes = long("queued.max.request.bytes", -(2 ** 63), -1);
  const maxIdleMs = long("connections.max.idle.ms", -(2 ** 63), DEFAULT_LIMITS.maxIdleMs);
  return {
    maxRequestBytes: settings.integer("socket.request.max.bytes", { min: 1, fallback: DEFAULT_LIMITS.maxRequestBytes }),
    queuedRequestBytes: queuedRequestBytes > 0 ? queuedRequestBytes : DEFAULT_LIMITS.queuedRequestBytes,
    queuedResponseBytes: long("pontoon.queued.max.response.bytes", 1024 * 1024, DEFAULT_LIMITS.queuedResponseBytes),
    maxIdleMs: maxIdleMs > 0 ? Math.min(maxIdleMs, MAX_IDLE_MS) : MAX_IDLE_MS,
  };
}
