// What both a broker and `migrate broker` read from a broker's file.
import { Settings } from "../base/settings.ts";

/** Kafka 3.0 dropped these for `listeners` and `advertised.listeners`. */
export const OLD_ADDRESS_KEYS = ["host.name", "port", "advertised.host.name", "advertised.port"];

/** Undefined for a legacy broker whose id was generated, and so is only in its directories. */
export function configuredNodeIdOf(settings: Settings): number | undefined {
  const [brokerId, nodeId] = ["broker.id", "node.id"].map((key) => {
    const id = settings.integer(key, { min: -1, fallback: -1 });
    return id < 0 ? undefined : id;
  });
  if (brokerId === undefined || nodeId === undefined || brokerId === nodeId) return brokerId ?? nodeId;
  throw settings.invalid("broker.id", `${nodeId}, as node.id is`);
}

/** The `listeners` and `advertised.listeners` that Kafka 2.8 builds from the old keys, where the file lacks them. */
export function impliedListeners(settings: Settings): Map<string, string> {
  const implied = new Map<string, string>();
  // Such a broker is of a release that has been ignoring them.
  if (/^[3-9]\./.test(settings.optional("inter.broker.protocol.version") ?? "")) return implied;
  const [host, port, advertisedHost, advertisedPort] = OLD_ADDRESS_KEYS.map((key) => settings.optional(key));
  const boundPort = (): number => settings.integer("port", { max: 65_535, fallback: 9092 });
  if (!settings.optional("listeners") && (host || port)) implied.set("listeners", plaintextAt(host, boundPort()));
  const hasPlaintext =
    !settings.optional("listeners") || settings.listeners("listeners").some(({ name }) => name === "PLAINTEXT");
  if (!settings.optional("advertised.listeners") && hasPlaintext && (advertisedHost || advertisedPort)) {
    const toldPort = settings.integer("advertised.port", { max: 65_535, fallback: boundPort() });
    implied.set("advertised.listeners", plaintextAt(advertisedHost ?? host, toldPort));
  }
  return implied;
}

export function withImpliedListeners(settings: Settings): Settings {
  return new Settings(new Map([...settings.properties, ...impliedListeners(settings)]), settings.source);
}

function plaintextAt(host: string | undefined, port: number): string {
  const isBareIpv6 = host?.includes(":") && !host.startsWith("[");
  return `PLAINTEXT://${isBareIpv6 ? `[${host}]` : (host ?? "")}:${port}`;
}
