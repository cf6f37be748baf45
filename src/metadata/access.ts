// The part of the image that says who may log in, what they may do, and how fast.
import { Map as PersistentMap } from "immutable";
import { QuotaEntityType } from "../protocol/messages/client-quotas.ts";
import { AclTable } from "./acls.ts";

/** A part that is absent is not in the entity. One that is null is the default for its type. */
export interface QuotaEntity {
  readonly user?: string | null;
  readonly clientId?: string | null;
  readonly ip?: string | null;
}

export interface Quota {
  readonly entity: QuotaEntity;
  /** By Kafka's key, such as `producer_byte_rate`. Never empty. */
  readonly values: ReadonlyMap<string, number>;
}

export interface ScramCredential {
  readonly salt: Buffer;
  readonly storedKey: Buffer;
  readonly serverKey: Buffer;
  readonly iterations: number;
}

/** Principals are `Type:name`. The token's HMAC is not stored: it is derived from the id. */
export interface DelegationToken {
  readonly tokenId: string;
  readonly owner: string;
  readonly requester: string;
  readonly renewers: readonly string[];
  readonly issueTimestamp: bigint;
  readonly maxTimestamp: bigint;
  readonly expirationTimestamp: bigint;
}

export interface Access {
  readonly acls: AclTable;
  /** By `quotaKeyOf`. */
  readonly quotas: PersistentMap<string, Quota>;
  /** By user name, then by ScramMechanism. */
  readonly credentials: PersistentMap<string, ReadonlyMap<number, ScramCredential>>;
  readonly tokens: PersistentMap<string, DelegationToken>;
}

export const NO_ACCESS_DATA: Access = {
  acls: AclTable.EMPTY,
  quotas: PersistentMap(),
  credentials: PersistentMap(),
  tokens: PersistentMap(),
};

/** One part of an entity, as records and requests give it. */
export interface QuotaEntityPart {
  readonly entityType: string;
  readonly entityName: string | null;
}

const PART_NAMES = ["user", "clientId", "ip"] as const;

export function quotaKeyOf(entity: QuotaEntity): string {
  return JSON.stringify({ user: entity.user, clientId: entity.clientId, ip: entity.ip });
}

export function partsOfEntity(entity: QuotaEntity): QuotaEntityPart[] {
  return PART_NAMES.flatMap((part) => {
    const entityName = entity[part];
    return entityName === undefined ? [] : [{ entityType: QuotaEntityType[part], entityName }];
  });
}

/** Parts of an unknown type are left out. */
export function entityOfParts(parts: readonly QuotaEntityPart[]): QuotaEntity {
  const entity: { -readonly [K in keyof QuotaEntity]: QuotaEntity[K] } = {};
  for (const name of PART_NAMES) {
    const part = parts.find(({ entityType }) => entityType === QuotaEntityType[name]);
    if (part) entity[name] = part.entityName;
  }
  return entity;
}
