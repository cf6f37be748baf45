import { entityOfParts, partsOfEntity, type QuotaEntityPart } from "../../metadata/access.ts";
import { AlterClientQuotas, DescribeClientQuotas, QuotaMatch } from "../../protocol/messages/client-quotas.ts";
import type { QuotaEntity } from "../messages.ts";
import { ACCESS } from "../methods.ts";
import { describeEntity } from "../quota-names.ts";
import { type ControlMethod, READS_ITEMS, unary } from "../service.ts";
import { pageOf } from "./paging.ts";
import { resultOf, throwIfFailed } from "./results.ts";
import type { OpenSession } from "./session.ts";

/** What ZooKeeper and Apache's tools call an entity's default. */
const DEFAULT = "<default>";

export function quotaMethods(open: OpenSession): ControlMethod[] {
  return [
    unary(ACCESS.ListQuotas, READS_ITEMS, async ({ filter, page }, call) => {
      const components = partsOf(filter).map(({ entityType, entityName: match }) => ({
        entityType,
        matchType: match === null ? QuotaMatch.DEFAULT : QuotaMatch.EXACT,
        match,
      }));
      const reply = await open(call).call(DescribeClientQuotas, { components, strict: false });
      throwIfFailed("the quotas", reply, "Filter by a user, a client id, both, or an IP address.");
      const all = (reply.entries ?? []).map(({ entity, values }) => ({
        entity: entityOf(entity),
        limits: values.toSorted((a, b) => (a.key < b.key ? -1 : 1)),
      }));
      const { items, nextPageToken } = pageOf(all, ({ entity }) => JSON.stringify(entity), page);
      return { quotas: items, nextPageToken };
    }),
    unary(
      ACCESS.AlterQuota,
      { needs: "per item", change: ({ entity, set, unset }) => ({ entity, set, unset }) },
      async ({ entity, set, unset, validateOnly }, call) => {
        const ops = [...set, ...unset.map((key) => ({ key, remove: true }))];
        const request = { entries: [{ entity: partsOf(entity), ops }], validateOnly };
        const { entries } = await open(call).call(AlterClientQuotas, request);
        return { results: entries.map((outcome) => resultOf(describeEntity(entity ?? {}), outcome)) };
      },
    ),
  ];
}

function partsOf(entity: QuotaEntity | null): QuotaEntityPart[] {
  return partsOfEntity(entity ?? {}).map((part) =>
    part.entityName === DEFAULT ? { ...part, entityName: null } : part,
  );
}

function entityOf(parts: readonly QuotaEntityPart[]): QuotaEntity {
  return Object.fromEntries(Object.entries(entityOfParts(parts)).map(([part, name]) => [part, name ?? DEFAULT]));
}
