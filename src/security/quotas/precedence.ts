// Which quota a client is under, and who shares it.
import { type Access, type QuotaEntity, quotaKeyOf } from "../../metadata/access.ts";

export interface Limit {
  /** Per second, or in percent of a thread's time. */
  readonly bound: number;
  /** Clients with the same one are measured together. A default gives each name its own. */
  readonly meterKey: string;
}

/** The most specific entity that sets the key wins. A user's default comes before any quota on a client id alone. */
export function limitOf(quotas: Access["quotas"], key: string, user: string, clientId: string): Limit | undefined {
  const entities: QuotaEntity[] = [
    { user, clientId },
    { user, clientId: null },
    { user },
    { user: null, clientId },
    { user: null, clientId: null },
    { user: null },
    { clientId },
    { clientId: null },
  ];
  for (const entity of entities) {
    const bound = quotas.get(quotaKeyOf(entity))?.values.get(key);
    if (bound === undefined) continue;
    const sharers = [entity.user === undefined ? null : user, entity.clientId === undefined ? null : clientId];
    return { bound, meterKey: JSON.stringify(sharers) };
  }
  return undefined;
}
