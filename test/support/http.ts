import { request } from "node:http";
import { request as requestOverTls } from "node:https";
import { text } from "node:stream/consumers";

/** Unlike fetch, it can send any header. With a body it is a POST. */
export function http(url: string, { headers = {}, body = undefined, tls = {} } = {}) {
  return new Promise<{ status: number; headers: Record<string, unknown>; body: string }>((resolve, reject) => {
    const options = { method: body === undefined ? "GET" : "POST", headers, agent: false, ...tls };
    (url.startsWith("https") ? requestOverTls : request)(url, options, async (reply) =>
      resolve({ status: reply.statusCode, headers: reply.headers, body: await text(reply) }),
    )
      .on("error", reject)
      .end(body);
  });
}

/** Each series, as it is written, with its value. */
export async function scrape(baseUrl: string) {
  const lines = (await http(`${baseUrl}/metrics`)).body.split("\n").filter((line) => /^\w/.test(line));
  return new Map(lines.map((line) => [line.slice(0, line.lastIndexOf(" ")), Number(line.split(" ").at(-1))]));
}

/** A controller's console is one port above its gRPC service. */
export function consoleUrlOf({ controlAddress }: { controlAddress: string }) {
  return `http://${controlAddress.replace(/\d+$/, (port) => String(Number(port) + 1))}`;
}
