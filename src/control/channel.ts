import { connect as connectHttp2 } from "node:http2";
import { connect, isIP } from "node:net";
import { checkServerIdentity, connect as connectTls, type SecureContext } from "node:tls";
import { Client, credentials } from "@grpc/grpc-js";
import { type Address, formatAddress } from "../base/address.ts";
import type { Clock } from "../base/clock.ts";
import { systemCodeOf } from "../base/errors.ts";

const CHANNEL_OPTIONS = {
  // A proxy in the environment is meant for the internet, and has no way to the controllers.
  "grpc.enable_http_proxy": 0,
  // A shared pool would remember earlier failures, and back off from a controller that has since returned.
  "grpc.use_local_subchannel_pool": 1,
  "grpc.enable_retries": 0,
  // Notices a controller that freezes, or is cut off, in the middle of a call.
  "grpc.keepalive_time_ms": 5_000,
  "grpc.keepalive_timeout_ms": 10_000,
  "grpc.max_receive_message_length": 64 * 1024 * 1024,
  "grpc.enable_channelz": 0,
};

/**
 * One attempt to reach one address. grpc-js never gives up a connection that is still being made, so a machine that
 * is off, or a frozen process, would keep the command from exiting. So it is given only an address that has just
 * answered a probe of our own.
 */
export class Channel {
  readonly address: string;
  /** Undefined if no HTTP/2 server answered in time. Never rejects. */
  readonly client: Promise<Client | undefined>;
  /** If something there took the connection and there is no client even so: what it did, as in "ADDRESS ...". */
  problem: string | undefined;
  readonly #endProbe: () => void;
  #client: Client | undefined;

  constructor(address: Address, secureContext: SecureContext | undefined, clock: Clock, timeoutMs: number) {
    this.address = formatAddress(address);
    const { host, port } = address;
    const servername = isIP(host) ? undefined : host;
    const socket = secureContext
      ? connectTls({ host, port, servername, secureContext, ALPNProtocols: ["h2"] })
      : connect(address);
    const probe = connectHttp2("http://probe", { createConnection: () => socket }).on("error", () => {});
    const cancelTimer = clock.after(timeoutMs, () => this.#endProbe());
    this.#endProbe = () => {
      cancelTimer();
      socket.destroy();
      probe.destroy();
    };
    socket.on("connect", () => {
      this.problem = `takes connections, but does not speak gRPC ${secureContext ? "over" : "without"} TLS`;
      socket.on("error", (error) => {
        if (secureContext && isAboutCertificates(error)) this.problem = `fails TLS (${reasonOf(error)})`;
      });
    });
    this.client = new Promise((resolve) => {
      socket.on("close", () => resolve(undefined));
      probe.on("remoteSettings", () => {
        if (socket.destroyed) return;
        const target = formatAddress({ host: socket.remoteAddress ?? host, port });
        this.#client ??= clientOf(target, host, secureContext);
        resolve(this.#client);
      });
    });
  }

  close(): void {
    this.#endProbe();
    this.#client?.close();
  }
}

/** The target is the IP address that answered, so the certificate is checked against the name that was asked for. */
function clientOf(target: string, host: string, secureContext: SecureContext | undefined): Client {
  if (!secureContext) return new Client(target, credentials.createInsecure(), CHANNEL_OPTIONS);
  const checked = credentials.createFromSecureContext(secureContext, {
    checkServerIdentity: (_name, certificate) => checkServerIdentity(host, certificate),
  });
  // TLS allows no IP address as the name that a client asks for.
  const name = isIP(host) ? "controller.invalid" : host;
  return new Client(target, checked, { ...CHANNEL_OPTIONS, "grpc.ssl_target_name_override": name });
}

function isAboutCertificates(error: Error): boolean {
  return /CERT|VERIFY|ALERT/.test(systemCodeOf(error) ?? "");
}

function reasonOf(error: Error & { readonly reason?: string }): string {
  return error.reason ?? error.message;
}
