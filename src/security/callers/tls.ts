import type { SecureContextOptions } from "node:tls";
import type { Clock } from "../../base/clock.ts";
import type { Settings } from "../../base/settings.ts";
import type { Reloader } from "../reloader.ts";
import { listenerPrefix, ScopedSettings } from "../scoped-settings.ts";
import { type PrincipalMapper, principalMapperOf } from "../tls/principal-mapping.ts";
import { loadTls } from "../tls/tls-options.ts";
import { AUTHENTICATION_KEY, loginMethodsOf } from "./config.ts";

const STORE_KEYS = ["ssl.keystore.location", "ssl.truststore.location"];

export interface CallerTls {
  readonly options: SecureContextOptions;
  /** Undefined if certificates are not a way to log in. */
  readonly principalOf: PrincipalMapper | undefined;
}

/** An ssl.* key is looked for under `pontoon.control.`, and then as the quorum's listener has it. */
export function keepCallerTls(quorumListenerName: string, reloader: Reloader, clock: Clock): Promise<() => CallerTls> {
  const scopeOf = (settings: Settings): ScopedSettings =>
    new ScopedSettings(settings, AUTHENTICATION_KEY, ["pontoon.control.", listenerPrefix(quorumListenerName), ""]);
  return reloader.keep({
    listenerName: "pontoon.control",
    paths: (settings) => STORE_KEYS.flatMap((key) => scopeOf(settings).optional(key) ?? []),
    async load(settings) {
      const scope = scopeOf(settings);
      const { keyPair, trusted, options } = await loadTls(scope, clock.wallMs());
      if (!keyPair)
        throw scope.failure("it needs TLS, and there is no keystore", "Set pontoon.control.ssl.keystore.location.");
      if (!loginMethodsOf(settings).includes("certificate")) return { options, principalOf: undefined };
      // The public authorities would vouch for anyone.
      if (trusted) return { options, principalOf: principalMapperOf(scope) };
      throw scope.failure(
        "no truststore says whose certificates count",
        "Set pontoon.control.ssl.truststore.location.",
      );
    },
  });
}
