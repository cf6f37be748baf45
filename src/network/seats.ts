// How many connections a node's listeners take, by Kafka's keys.
import { lookup } from "node:dns/promises";
import { readFileSync } from "node:fs";
import { isIP } from "node:net";
import { splitList } from "../base/settings.ts";
import { canonicalHost } from "./addresses.ts";

export const MAX_CONNECTIONS = 100_000;
/** Of `ulimit -n`, for logs and the node's own calls. A log directory that cannot open a file goes offline. */
export const RESERVED_FILES = 4_096;
/** On the listener that other nodes call, past what clients can fill. */
export const RESERVED_CONNECTIONS = 500;

const NODE_KEY = "max.connections";
const ADDRESS_KEY = "max.connections.per.ip";
const OVERRIDES_KEY = "max.connections.per.ip.overrides";

export interface SeatOptions {
  /** The value in force, which may change at any time. */
  readonly setting: (key: string) => string | undefined;
  /** Other nodes call this listener, so `max.connections` does not close it. */
  readonly reservedListener?: string;
  /** A gateway opens a connection of its own for each that it takes. */
  readonly filesPerConnection?: number;
}

export interface Refusal {
  readonly problem: string;
  /** The close of any other connection of the listener would make room. */
  readonly isFull: boolean;
}

/** Whether a key is `listener.name.NAME.max.connections`. */
export function isListenerSeatKey(key: string): boolean {
  return /^listener\.name\.[^.]+\.max\.connections$/.test(key);
}

export class Seats {
  readonly #options: SeatOptions;
  readonly #ceiling: number;
  readonly #byListener = new Map<string, number>();
  readonly #byHost = new Map<string, number>();
  #count = 0;
  #overrides = { text: "", byHost: new Map<string, number>() };

  constructor(options: SeatOptions) {
    this.#options = options;
    const files = openFileLimit();
    const spareFiles = Math.max(files - RESERVED_FILES, files / 2);
    this.#ceiling = Math.min(MAX_CONNECTIONS, Math.floor(spareFiles / (options.filesPerConnection ?? 1)));
    this.#overridesInForce();
  }

  /** Undefined if the connection may stay. */
  refusalOf(listenerName: string, address: string): Refusal | undefined {
    const host = canonicalHost(address);
    const ofHost = this.#overridesInForce().get(host) ?? this.#limit(ADDRESS_KEY);
    if ((this.#byHost.get(host) ?? 0) >= ofHost) {
      return { problem: `${ADDRESS_KEY} allows its address ${ofHost} connections`, isFull: false };
    }
    const isReserved = listenerName === this.#options.reservedListener;
    const listenerKey = `listener.name.${listenerName.toLowerCase()}.${NODE_KEY}`;
    const bounds = [
      [listenerKey, this.#limit(listenerKey), this.#byListener.get(listenerName) ?? 0],
      [NODE_KEY, isReserved ? Infinity : this.#limit(NODE_KEY), this.#count],
      ["the node, with its ulimit -n,", this.#ceiling + (isReserved ? RESERVED_CONNECTIONS : 0), this.#count],
    ] as const;
    const reached = bounds.find(([, limit, count]) => count >= limit);
    return reached && { problem: `${reached[0]} allows ${reached[1]} connections`, isFull: true };
  }

  /** Returns what gives the seat back, which may be called more than once. */
  take(listenerName: string, address: string): () => void {
    const host = canonicalHost(address);
    let isTaken = true;
    const add = (change: number): void => {
      this.#count += change;
      addTo(this.#byListener, listenerName, change);
      addTo(this.#byHost, host, change);
    };
    add(1);
    return () => {
      if (isTaken) add(-1);
      isTaken = false;
    };
  }

  #limit(key: string): number {
    const text = this.#options.setting(key)?.trim() ?? "";
    return /^\+?\d+$/.test(text) ? Number(text) : Infinity;
  }

  /** A host that is given by name counts once it has been looked up. */
  #overridesInForce(): ReadonlyMap<string, number> {
    const text = this.#options.setting(OVERRIDES_KEY) ?? "";
    if (text === this.#overrides.text) return this.#overrides.byHost;
    const byHost = new Map<string, number>();
    this.#overrides = { text, byHost };
    for (const item of splitList(text)) {
      const [, host, limit] = /^\[?(.+?)\]?\s*:\s*(\d+)$/.exec(item) ?? [];
      if (host === undefined) continue;
      const note = ({ address }: { address: string }): unknown => byHost.set(canonicalHost(address), Number(limit));
      if (isIP(host)) note({ address: host });
      else lookup(host, { all: true }).then((found) => found.map(note), ignore);
    }
    return byHost;
  }
}

function ignore(): void {}

function addTo(counts: Map<string, number>, key: string, change: number): void {
  const count = (counts.get(key) ?? 0) + change;
  if (count === 0) counts.delete(key);
  else counts.set(key, count);
}

/** Only Linux tells it without a child process. */
function openFileLimit(): number {
  try {
    return Number(/^Max open files\s+(\d+)/m.exec(readFileSync("/proc/self/limits", "latin1"))?.[1] ?? Infinity);
  } catch {
    return Infinity;
  }
}
