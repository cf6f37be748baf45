// What a client shows to the controllers, and how it checks theirs.
import { createSecureContext, type SecureContext } from "node:tls";
import { messageOf, OperatorError } from "../base/errors.ts";

export interface ClientSecurity {
  /** Turns TLS on. All are PEM. Without `ca`, the authorities that Node trusts vouch for the controllers. */
  readonly tls?: { readonly ca?: string | Buffer; readonly cert?: string | Buffer; readonly key?: string | Buffer };
  /** A SCRAM user. It turns TLS on too, so that no password is ever sent in the clear. */
  readonly login?: { readonly user: string; readonly password: string };
}

export interface ClientCredentials {
  readonly secureContext: SecureContext | undefined;
  /** The header of that name. */
  readonly authorization: string | undefined;
}

export function clientCredentialsOf({ tls, login }: ClientSecurity): ClientCredentials {
  if ((tls?.cert === undefined) !== (tls?.key === undefined)) {
    throw new OperatorError("A client certificate and its key go together.", "Give both, or neither.", "usage");
  }
  if (tls?.ca !== undefined && !String(tls.ca).includes("-----BEGIN CERTIFICATE-----")) {
    throw new OperatorError(
      "The CA holds no certificate in PEM.",
      "Export it with `keytool -exportcert -rfc`.",
      "usage",
    );
  }
  // A colon would end the name.
  const basic = login && `${login.user.replace(/[%:]/g, encodeURIComponent)}:${login.password}`;
  try {
    return {
      secureContext: (tls || login) && createSecureContext({ ...tls }),
      authorization: basic && `Basic ${Buffer.from(basic).toString("base64")}`,
    };
  } catch (error) {
    throw new OperatorError(
      `TLS cannot use the client certificate and key: ${messageOf(error)}.`,
      "Give a certificate and its own key, both in PEM, and the key without a password.",
      "usage",
    );
  }
}
