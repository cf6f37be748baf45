// Keeps other sites out. A browser sends its login, or reaches a loopback port, for any page that asks it to.
import type { IncomingMessage } from "node:http";
import { isIP } from "node:net";

export const HOSTS_KEY = "pontoon.http.host.names";

/**
 * Why the request may come from another site, or empty. A site can point a name of its own at this address, so only
 * the node's own names are served. It cannot send JSON elsewhere without a preflight, which is never granted.
 */
export function foreignOrigin({ method, headers }: IncomingMessage, hostNames: ReadonlySet<string>): string {
  const host = headers.host?.toLowerCase() ?? "";
  const name = host.replace(/:\d+$/, "").replace(/^\[(.*)\]$/, "$1");
  if (isIP(name) === 0 && name !== "localhost" && !hostNames.has(name)) {
    return `This node is not known by the name in the address. If that name is its own, add it to ${HOSTS_KEY}.`;
  }
  if (method === "GET" || method === "HEAD") return "";
  const site = headers["sec-fetch-site"];
  // Behind a proxy the origin may differ from the host, but then the browser vouches for it.
  const isOwn = site
    ? site === "same-origin"
    : (headers.origin?.toLowerCase().replace(/^https?:\/\//, "") ?? host) === host;
  const isJson = headers["content-type"]?.split(";")[0]?.trim() === "application/json";
  return isOwn && isJson ? "" : "The console takes calls only as JSON, and only from its own page.";
}
