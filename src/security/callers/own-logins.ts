import type { Settings } from "../../base/settings.ts";
import { usesSasl } from "../../network/identity.ts";
import { loginModuleOf, mechanismsOf, protocolOf } from "../listener-settings.ts";
import type { Reloader } from "../reloader.ts";
import { jaasPathOf, passwordIn } from "../sasl/jaas.ts";
import type { Password } from "../sasl/mechanism.ts";
import { isScramName } from "../sasl/scram.ts";

/**
 * The SCRAM logins with which the controllers call each other. The quorum's listener accepts them whatever the log
 * says, and so does the gate: a new cluster has no other user yet, and a lost ZooKeeper has none to give.
 */
export async function keepOwnLogins(
  file: Settings,
  listenerName: string,
  reloader: Reloader,
): Promise<() => Password[]> {
  if (!usesSasl(protocolOf(file, listenerName))) return () => [];
  return reloader.keep({
    listenerName: "pontoon.control",
    paths: (settings) => [jaasPathOf(settings) ?? []].flat(),
    load: async (settings) =>
      mechanismsOf(settings, listenerName)
        .filter(isScramName)
        .flatMap((mechanism) => loginModuleOf(settings, listenerName, mechanism) ?? [])
        .flatMap((module) => passwordIn(module) ?? []),
  });
}
