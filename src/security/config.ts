import type { Settings } from "../base/settings.ts";
import { type AuthorizerConfig, authorizerConfigOf } from "./acls/config.ts";
import { type TokenConfig, tokenConfigOf } from "./tokens.ts";

/** What brokers and controllers alike read about ACLs, tokens and quotas. */
export interface AccessConfig {
  readonly authorizer: AuthorizerConfig | undefined;
  readonly tokens: TokenConfig | undefined;
  readonly rateWindows: QuotaWindows;
  readonly mutationWindows: QuotaWindows;
}

/** A rate is measured over this many samples of this length. */
export interface QuotaWindows {
  readonly count: number;
  readonly sizeMs: number;
}

export function accessConfigOf(settings: Settings): AccessConfig {
  const windowsOf = (prefix: string): QuotaWindows => ({
    count: settings.integer(`${prefix}.window.num`, { min: 1, fallback: 11 }),
    sizeMs: 1000 * settings.integer(`${prefix}.window.size.seconds`, { min: 1, fallback: 1 }),
  });
  return {
    authorizer: authorizerConfigOf(settings),
    tokens: tokenConfigOf(settings),
    rateWindows: windowsOf("quota"),
    mutationWindows: windowsOf("controller.quota"),
  };
}
