import { OperatorError } from "../base/errors.ts";
import type { Settings } from "../base/settings.ts";

const URL_KEY = "pontoon.feed.redis.url";

export interface FeedConfig {
  /** May hold a password. */
  readonly url: string;
  /** Safe to show. */
  readonly host: string;
  readonly prefix: string;
  readonly maxStreamLength: number;
}

/** Undefined if there is to be no feed. */
export function feedConfigOf(settings: Settings): FeedConfig | undefined {
  const url = settings.optional(URL_KEY);
  if (url === undefined) return undefined;
  const parsed = URL.canParse(url) ? new URL(url) : undefined;
  if (
    !parsed?.hostname ||
    !/^rediss?:$/.test(parsed.protocol) ||
    !/^(\/\d*)?$/.test(parsed.pathname) ||
    !isEscaped(parsed)
  ) {
    throw new OperatorError(
      `${settings.source} sets ${URL_KEY} to something that is not a Redis URL.`,
      "Set it to redis://[USER:PASSWORD@]HOST[:PORT][/DB], or rediss://... for TLS, with the password percent-encoded.",
    );
  }
  return {
    // The client tells TLS from the scheme only in lower case.
    url: parsed.href,
    host: parsed.host,
    prefix: settings.optional("pontoon.feed.redis.prefix") ?? "pontoon",
    maxStreamLength: settings.integer("pontoon.feed.stream.max.length", { min: 1, fallback: 100_000 }),
  };
}

function isEscaped({ username, password }: URL): boolean {
  try {
    decodeURIComponent(`${username}:${password}`);
    return true;
  } catch {
    return false;
  }
}
