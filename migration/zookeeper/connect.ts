import { type Address, formatAddress, parseAddress } from "../../src/base/address.ts";
import { systemClock } from "../../src/base/clock.ts";
import { OperatorError } from "../../src/base/errors.ts";
import { type Settings, splitList } from "../../src/base/settings.ts";
import { Adapter } from "./adapter.ts";
import { tlsOptionsOf, type ZooKeeperSecurity, zooKeeperSecurityOf } from "./security.ts";
import { Session } from "./session.ts";
import { MAX_CHROOT_BYTES, type ZooKeeper, ZooKeeperError } from "./zookeeper.ts";

export interface ZooKeeperLocation {
  readonly servers: readonly Address[];
  /** Empty, or a path such as `/kafka/prod`. */
  readonly chroot: string;
}

export interface ZooKeeperConfig extends ZooKeeperLocation, ZooKeeperSecurity {
  readonly sessionTimeoutMs: number;
  /** The longest that opening a session may take. It fails sooner once every server has been tried. */
  readonly connectionTimeoutMs: number;
}

const DEFAULT_PORT = 2181;
const DEFAULT_SESSION_TIMEOUT_MS = 18_000;

/** Reads `HOST[:PORT],...[/CHROOT]`. Undefined if the text is not that. */
export function parseZooKeeperConnect(text: string): ZooKeeperLocation | undefined {
  const [, hosts = "", path = ""] = /^([^/]*)(.*)$/s.exec(text.trim()) ?? [];
  const servers = splitList(hosts).map((host) => parseAddress(host, DEFAULT_PORT));
  const isServer = (server: Address | undefined): server is Address => Boolean(server?.host && server.port);
  const chroot = path === "/" ? "" : path;
  // A colon and a port in the path mean that the chroot was put after every server, not only after the last.
  const isChroot = /^(\/(?!\.\.?(\/|$))[^/\p{Cc}]+)*$/u.test(chroot) && !/,[^/]*:\d/.test(chroot);
  const isValid = servers.length > 0 && isChroot && Buffer.byteLength(chroot) <= MAX_CHROOT_BYTES;
  return isValid && servers.every(isServer) ? { servers, chroot } : undefined;
}

export function formatZooKeeperConnect({ servers, chroot }: ZooKeeperLocation): string {
  return servers.map(formatAddress).join(",") + chroot;
}

export function zooKeeperConfigOf(settings: Settings): ZooKeeperConfig {
  const wanted = "HOST:PORT,HOST:PORT,... with any chroot once, at the end, as in zk1:2181,zk2:2181/kafka";
  const location = settings.parsed("zookeeper.connect", wanted, parseZooKeeperConnect);
  const timeoutMs = (key: string, fallback: number): number => settings.integer(key, { min: 1, fallback });
  const sessionTimeoutMs = timeoutMs("zookeeper.session.timeout.ms", DEFAULT_SESSION_TIMEOUT_MS);
  const connectionTimeoutMs = timeoutMs("zookeeper.connection.timeout.ms", sessionTimeoutMs);
  return { ...location, ...zooKeeperSecurityOf(settings), sessionTimeoutMs, connectionTimeoutMs };
}

/** Opens a new session, or rejects with an OperatorError that says what each server did. */
export async function openZooKeeper(config: ZooKeeperConfig): Promise<ZooKeeper> {
  const { servers, login } = config;
  const tls = await tlsOptionsOf(config);
  const problems = new Map<string, string>();
  const addresses = new Set(config.servers.map(formatAddress));
  let isOpening = true;
  const session = new Session({ servers, tls, login }, config.sessionTimeoutMs, (server, problem) => {
    // A second failure of one server means that all the others have had their turn.
    const isRepeat = problems.has(formatAddress(server));
    problems.set(formatAddress(server), problem);
    const isHopeless = problems.size === addresses.size && (isRepeat || problem.startsWith("no answer"));
    if (isOpening && isHopeless) session.abandon("No server could be reached");
  });
  const cancelDeadline = systemClock.after(config.connectionTimeoutMs, () => session.abandon("Time ran out"));
  const zookeeper = new Adapter(session, config.chroot, config.setsAcls ?? false);
  try {
    // The first read shows whether the server demands a login, and whether it has multi-read. One that has not
    // hangs up, which does no harm while nothing else is in flight.
    await firstRead(zookeeper);
    return zookeeper;
  } catch (error) {
    zookeeper.abandon();
    if (!(error instanceof ZooKeeperError)) throw error;
    if (error.reason === "refused") throw operatorErrorOf(error);
    const seen = [...addresses].map((address) => `${address} (${problems.get(address) ?? "no answer in time"})`);
    throw new OperatorError(
      `Cannot reach ZooKeeper at ${seen.join(", ")}.`,
      "Check any login named above, that ZooKeeper runs, and that this is its client port: the TLS one only with zookeeper.ssl.client.enable.",
    );
  } finally {
    isOpening = false;
    cancelDeadline();
  }
}

/** Tries until the session ends, which its opener sees to. */
async function firstRead(zookeeper: ZooKeeper): Promise<void> {
  for (;;) {
    try {
      await zookeeper.getMany(["/"]);
      return;
    } catch (error) {
      if (!(error instanceof ZooKeeperError && error.reason === "unreachable")) throw error;
    }
  }
}

/** For a command that opens a session, reads, and ends. A failed call becomes an OperatorError. */
export async function withZooKeeper<T>(config: ZooKeeperConfig, use: (zookeeper: ZooKeeper) => Promise<T>): Promise<T> {
  const zookeeper = await openZooKeeper(config);
  try {
    return await use(zookeeper);
  } catch (error) {
    throw error instanceof ZooKeeperError ? operatorErrorOf(error) : error;
  } finally {
    await zookeeper.close();
  }
}

function operatorErrorOf(error: ZooKeeperError): OperatorError {
  const fix =
    error.reason === "refused"
      ? "Give Pontoon the brokers' own login: their JAAS file for SASL (with --jaas), or their zookeeper.ssl.keystore."
      : "Check that ZooKeeper is healthy and within reach, and try again.";
  return new OperatorError(error.message, fix);
}
