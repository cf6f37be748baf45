import type { QuotaEntity } from "./messages.ts";

/** As in "user alice, client id web". */
export function describeEntity({ user, clientId, ip }: QuotaEntity): string {
  return Object.entries({ user, "client id": clientId, ip })
    .flatMap(([part, name]) => (name === undefined ? [] : [`${part} ${name}`]))
    .join(", ");
}
