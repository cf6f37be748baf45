export interface Address {
  readonly host: string;
  readonly port: number;
}

/** A listener as Kafka writes it: `NAME://host:port`. An empty host means every interface. */
export interface Listener extends Address {
  readonly name: string;
}

/** Reads `host:port` or `[::1]:port`. The port may be left out only if there is a default. */
export function parseAddress(text: string, defaultPort?: number): Address | undefined {
  const match = /^(?:\[([0-9a-zA-Z:.%]+)\]|([\w.-]*))(?::(\d{1,5}))?$/.exec(text.trim());
  if (!match) return undefined;
  const port = match[3] === undefined ? defaultPort : Number(match[3]);
  if (port === undefined || port > 65_535) return undefined;
  return { host: match[1] ?? match[2] ?? "", port };
}

export function formatAddress({ host, port }: Address): string {
  return host.includes(":") ? `[${host}]:${port}` : `${host}:${port}`;
}

export function parseListener(text: string): Listener | undefined {
  const [, name, rest] = /^([\w-]+):\/\/(.*)$/.exec(text.trim()) ?? [];
  const address = rest === undefined ? undefined : parseAddress(rest);
  return name !== undefined && address ? { name: name.toUpperCase(), ...address } : undefined;
}

export function formatListener(listener: Listener): string {
  return `${listener.name}://${formatAddress(listener)}`;
}
