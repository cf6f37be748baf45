import type { PlainCall } from "../../network/guards.ts";
import { ErrorCode, errorNameOf } from "../../protocol/error-codes.ts";
import { SaslAuthenticate, SaslHandshake } from "../../protocol/messages/sasl.ts";
import { type ClientMechanism, LoginRefused } from "./mechanism.ts";

/** Every release from 2.2 serves it, and it tells how long a session lasts. */
const VERSION = 1;

/** Told the mechanisms that the server lists, whether or not the login then succeeds. */
export type OnListed = (mechanisms: readonly string[]) => void;

/** Gives the session's life, or 0 for no limit. */
export async function logIn(
  call: PlainCall,
  name: string,
  mechanism: ClientMechanism,
  onListed?: OnListed,
): Promise<number> {
  const { errorCode, mechanisms } = await call(SaslHandshake, { mechanism: name }, VERSION);
  onListed?.(mechanisms);
  if (errorCode === ErrorCode.UNSUPPORTED_SASL_MECHANISM) {
    throw new LoginRefused(`the server offers ${mechanisms.join(", ")}, and not ${name}`);
  }
  if (errorCode !== ErrorCode.NONE) throw new LoginRefused(`the server expects no login (${errorNameOf(errorCode)})`);
  let lifeMs = 0;
  await mechanism(async (message) => {
    const reply = await call(SaslAuthenticate, { authBytes: Buffer.from(message) }, VERSION);
    if (reply.errorCode !== ErrorCode.NONE) throw new LoginRefused(reply.errorMessage ?? errorNameOf(reply.errorCode));
    lifeMs = Number(reply.sessionLifetimeMs);
    return reply.authBytes.toString();
  });
  return lifeMs;
}
