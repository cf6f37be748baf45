// Finds the meter and the bound for each of a client's quotas on bytes and on request time.
import type { Clock } from "../../base/clock.ts";
import type { Access } from "../../metadata/access.ts";
import type { Call, Peer } from "../../network/dispatch.ts";
import { QuotaKey } from "../../protocol/messages/client-quotas.ts";
import type { QuotaWindows } from "../config.ts";
import { Meters, RateMeter } from "./meters.ts";
import { type Limit, limitOf } from "./precedence.ts";

export interface QuotaOptions {
  readonly quotas: () => Access["quotas"];
  readonly windows: QuotaWindows;
  readonly clock: Clock;
}

export type RateKey = typeof QuotaKey.PRODUCE | typeof QuotaKey.FETCH | typeof QuotaKey.REQUEST;

export interface Allowance {
  readonly perSecond: number;
  readonly meter: RateMeter;
}

interface Resolved {
  readonly quotas: Access["quotas"];
  readonly clientId: string;
  readonly limits: Readonly<Record<RateKey, Limit | undefined>>;
}

export class ClientQuotas {
  readonly #options: QuotaOptions;
  readonly #meters: Readonly<Record<RateKey, Meters<RateMeter>>>;
  /** A connection's limits are looked up again only when the quotas or its client id change. */
  readonly #resolved = new WeakMap<Peer, Resolved>();

  constructor(options: QuotaOptions) {
    this.#options = options;
    this.#meters = byKey(() => new Meters(() => new RateMeter(options.windows)));
  }

  get isEmpty(): boolean {
    return this.#options.quotas().size === 0;
  }

  /** Undefined if the client has no such quota. */
  allowanceOf(key: RateKey, { peer, header }: Call): Allowance | undefined {
    const quotas = this.#options.quotas();
    const clientId = header.clientId ?? "";
    let resolved = this.#resolved.get(peer);
    if (resolved?.quotas !== quotas || resolved.clientId !== clientId) {
      resolved = { quotas, clientId, limits: byKey((each) => limitOf(quotas, each, peer.principal.name, clientId)) };
      this.#resolved.set(peer, resolved);
    }
    const limit = resolved.limits[key];
    return limit && { perSecond: limit.bound, meter: this.#meters[key].of(limit.meterKey) };
  }
}

function byKey<Value>(valueFor: (key: RateKey) => Value): Record<RateKey, Value> {
  const { PRODUCE, FETCH, REQUEST } = QuotaKey;
  return { [PRODUCE]: valueFor(PRODUCE), [FETCH]: valueFor(FETCH), [REQUEST]: valueFor(REQUEST) };
}
