import { type Access, quotaKeyOf } from "../../metadata/access.ts";
import { canonicalHost } from "../../network/addresses.ts";
import { QuotaKey } from "../../protocol/messages/client-quotas.ts";
import type { QuotaOptions } from "./client-quotas.ts";
import { Meters, RateMeter } from "./meters.ts";

/** For a new connection: 0 to serve it, or else how long to leave it unread before it is closed. */
export function connectionThrottle({ quotas, windows, clock }: QuotaOptions): (host: string) => number {
  const meters = new Meters(() => new RateMeter(windows));
  return (given) => {
    const host = canonicalHost(given);
    const perSecond = boundOf(quotas(), [host, given, null]);
    if (perSecond === undefined) return 0;
    const [meter, nowMs] = [meters.of(host), clock.nowMs()];
    meter.record(1, nowMs);
    const throttleMs = Math.min(meter.throttleMs(perSecond, nowMs), windows.sizeMs);
    if (throttleMs > 0) meter.record(-1, nowMs);
    return throttleMs;
  };
}

function boundOf(quotas: Access["quotas"], ips: readonly (string | null)[]): number | undefined {
  const bounds = ips.map((ip) => quotas.get(quotaKeyOf({ ip }))?.values.get(QuotaKey.CONNECTION));
  return bounds.find((bound) => bound !== undefined);
}
