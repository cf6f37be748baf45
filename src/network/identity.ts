/** Who a caller is. ACLs write it as `type:name`. */
export interface Principal {
  readonly type: string;
  readonly name: string;
  /** It logged in with a delegation token, and so may not ask for another. */
  readonly tokenAuthenticated: boolean;
}

/** Whoever gives neither a login nor a certificate. */
export const ANONYMOUS: Principal = userPrincipal("ANONYMOUS");

export function userPrincipal(name: string): Principal {
  return { type: "User", name, tokenAuthenticated: false };
}

export function formatPrincipal({ type, name }: Pick<Principal, "type" | "name">): string {
  return `${type}:${name}`;
}

/** A protocol's number on the wire is its place here. */
export const SECURITY_PROTOCOLS = ["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] as const;

export type SecurityProtocol = (typeof SECURITY_PROTOCOLS)[number];

export function usesTls(protocol: SecurityProtocol): boolean {
  return protocol.endsWith("SSL");
}

export function usesSasl(protocol: SecurityProtocol): boolean {
  return protocol.startsWith("SASL");
}
