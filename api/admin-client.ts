import { systemClock } from "../src/base/clock.ts";
import { systemRandom } from "../src/base/random.ts";
import { AdminClient as ServiceClient } from "../src/control/admin-client.ts";
import type { ClientSecurity } from "../src/control/credentials.ts";
import { parseAddresses, timeoutOf } from "./options.ts";

const DEFAULT_TIMEOUT_MS = 30_000;

export interface AdminClientOptions extends ClientSecurity {
  /** For each request, and so for each page of a list. By default 30 s. */
  readonly timeoutMs?: number;
}

/** Does over gRPC what `pontoon topics` and its like do. No connection outlives a call. */
export class AdminClient extends ServiceClient {
  /** Takes the controllers' gRPC addresses, such as `"c1:9094,c2:9094,c3:9094"`. */
  constructor(addresses: string | readonly string[], { tls, login, timeoutMs }: AdminClientOptions = {}) {
    super({
      addresses: parseAddresses(addresses),
      tls,
      login,
      timeoutMs: timeoutOf(timeoutMs, DEFAULT_TIMEOUT_MS),
      clock: systemClock,
      random: systemRandom,
    });
  }
}
