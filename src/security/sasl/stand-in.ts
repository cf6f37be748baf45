// Apache's controllers know SCRAM users only once a quorum has committed, so by SCRAM alone they could never form one.
// Where the quorum's login is SCRAM they log in by PLAIN, as the same user. A Pontoon voter accepts that only while
// another voter's listener lists PLAIN, as a swapped one does. It never lists it itself, or two would keep it open.
import { pbkdf2Sync } from "node:crypto";
import type { Settings } from "../../base/settings.ts";
import { CONTROLLER_MECHANISM_KEY, clientMechanismOf, loginModuleOf, mechanismsOf } from "../listener-settings.ts";
import { passwordIn } from "./jaas.ts";
import type { Password } from "./mechanism.ts";
import { isScramName, MIN_SCRAM_ITERATIONS, type ScramName } from "./scram.ts";

const SECRET_BYTES = 32;

/** Undefined unless controllers log in to each other by SCRAM. */
export function quorumScramLoginOf(
  settings: Settings,
  listenerName: string,
): (Password & { readonly mechanism: ScramName }) | undefined {
  const mechanism = clientMechanismOf(settings, listenerName, CONTROLLER_MECHANISM_KEY);
  if (!isScramName(mechanism) || !mechanismsOf(settings, listenerName).includes(mechanism)) return undefined;
  const module = loginModuleOf(settings, listenerName, mechanism);
  const login = module && passwordIn(module);
  return login && { mechanism, ...login };
}

/**
 * The options of the PLAIN entry that stands in for that login, unless the listener has PLAIN users of its own. PLAIN
 * sends its password as it is, so this one is derived from the SCRAM password, and opens no broker.
 */
export function plainStandInOf(settings: Settings, listenerName: string): Map<string, string> | undefined {
  const login = quorumScramLoginOf(settings, listenerName);
  if (!login || mechanismsOf(settings, listenerName).includes("PLAIN")) return undefined;
  const { username, password } = login;
  const salt = `the quorum's PLAIN login of ${username}`;
  const secret = pbkdf2Sync(password, salt, MIN_SCRAM_ITERATIONS, SECRET_BYTES, "sha256").toString("hex");
  return new Map([
    ["username", username],
    ["password", secret],
    [`user_${username}`, secret],
  ]);
}
