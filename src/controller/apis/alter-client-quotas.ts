// An entity's changes are made together or not at all.
import { isIP } from "node:net";
import { entityOfParts, type QuotaEntity, type QuotaEntityPart, quotaKeyOf } from "../../metadata/access.ts";
import { quotaRecord } from "../../metadata/access-records.ts";
import type { Image } from "../../metadata/image.ts";
import type { MetadataRecord } from "../../metadata/records.ts";
import { KafkaError } from "../../protocol/error-codes.ts";
import type { RequestOf } from "../../protocol/message.ts";
import { AlterClientQuotas, QuotaKey } from "../../protocol/messages/client-quotas.ts";
import { decideEach, outcomeOf, repeatGuard, SUCCESS } from "../decision.ts";
import { controllerApi } from "./controller-api.ts";

type Entry = RequestOf<typeof AlterClientQuotas>["entries"][number];

/** Each key's largest value, if it must be a whole number. */
const CLIENT_KEYS = new Map<string, number | undefined>([
  [QuotaKey.PRODUCE, 2 ** 63],
  [QuotaKey.FETCH, 2 ** 63],
  [QuotaKey.REQUEST, undefined],
  [QuotaKey.MUTATION, undefined],
]);
const IP_KEYS = new Map<string, number | undefined>([[QuotaKey.CONNECTION, 2 ** 31 - 1]]);

export const alterClientQuotas = controllerApi(AlterClientQuotas, {
  async handle({ entries, validateOnly }, leadership) {
    const checkOnce = repeatGuard(entries, ({ entity }) => quotaKeyOf(entityOfParts(entity)));
    const results = await leadership.decide((start) =>
      decideEach(
        start,
        entries,
        (entry, image) => {
          const records = quotaRecords(image, entry);
          checkOnce(entry);
          return { records: validateOnly ? [] : records, result: { entity: entry.entity, ...SUCCESS } };
        },
        ({ entity }, error) => ({ entity, ...outcomeOf(error) }),
      ),
    );
    return { entries: results };
  },
  refuse: ({ entries }, outcome) => ({ entries: entries.map(({ entity }) => ({ entity, ...outcome })) }),
});

function quotaRecords({ access }: Image, { entity: parts, ops }: Entry): MetadataRecord[] {
  const entity = checkedEntity(parts);
  const values = access.quotas.get(quotaKeyOf(entity))?.values;
  if (new Set(ops.map(({ key }) => key)).size < ops.length) throw invalid("A key is changed more than once.");
  return ops.flatMap(({ key, value, remove }) => {
    if (!remove) checkValue(entity, key, value);
    const wanted = remove ? undefined : value;
    return values?.get(key) === wanted ? [] : quotaRecord(entity, key, wanted);
  });
}

function checkedEntity(parts: readonly QuotaEntityPart[]): QuotaEntity {
  const entity = entityOfParts(parts);
  if (parts.length === 0 || Object.keys(entity).length < parts.length) {
    throw invalid("A quota's entity is a user, a client-id, one of each, or an ip.");
  }
  if (parts.some(({ entityName }) => entityName === "")) throw invalid("An entity's name cannot be empty.");
  if (entity.ip !== undefined && parts.length > 1) throw invalid("An ip cannot be joined with a user or client-id.");
  return entity;
}

function checkValue({ ip }: QuotaEntity, key: string, value: number): void {
  if (ip && !isIP(ip)) throw invalid("An ip is an IPv4 or IPv6 address, and not a host's name.");
  const keys = ip === undefined ? CLIENT_KEYS : IP_KEYS;
  if (!keys.has(key)) throw invalid(`This entity's quotas are ${[...keys.keys()].join(", ")}.`);
  if (!Number.isFinite(value) || value <= 0) throw invalid(`${key} must be a number above 0.`);
  const max = keys.get(key);
  if (max !== undefined && (value > max || !Number.isInteger(value))) {
    throw invalid(`${key} must be a whole number, of at most ${BigInt(max)}.`);
  }
}

function invalid(message: string): KafkaError {
  return new KafkaError("INVALID_REQUEST", message);
}
