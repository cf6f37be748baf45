import { defineApi } from "../message.ts";
import { bytes, int16, int32, int64, string, structs } from "../schema.ts";

const principal = { principalType: string, principalName: string };
const requester = { tokenRequesterPrincipalType: string.since(3), tokenRequesterPrincipalName: string.since(3) };
const newExpiry = { errorCode: int16, expiryTimestampMs: int64, throttleTimeMs: int32 };

export const CreateDelegationToken = defineApi({
  key: 38,
  name: "CreateDelegationToken",
  versions: { min: 0, max: 3 },
  flexibleSince: 2,
  request: {
    ownerPrincipalType: string.since(3).nullable(3),
    ownerPrincipalName: string.since(3).nullable(3),
    renewers: structs(principal),
    maxLifetimeMs: int64,
  },
  response: {
    errorCode: int16,
    ...principal,
    ...requester,
    issueTimestampMs: int64,
    expiryTimestampMs: int64,
    maxTimestampMs: int64,
    tokenId: string,
    hmac: bytes,
    throttleTimeMs: int32,
  },
});

export const RenewDelegationToken = defineApi({
  key: 39,
  name: "RenewDelegationToken",
  versions: { min: 0, max: 2 },
  flexibleSince: 2,
  request: { hmac: bytes, renewPeriodMs: int64 },
  response: newExpiry,
});

export const ExpireDelegationToken = defineApi({
  key: 40,
  name: "ExpireDelegationToken",
  versions: { min: 0, max: 2 },
  flexibleSince: 2,
  request: { hmac: bytes, expiryTimePeriodMs: int64 },
  response: newExpiry,
});

export const DescribeDelegationToken = defineApi({
  key: 41,
  name: "DescribeDelegationToken",
  versions: { min: 0, max: 3 },
  flexibleSince: 2,
  request: { owners: structs(principal).nullable() },
  response: {
    errorCode: int16,
    tokens: structs({
      ...principal,
      ...requester,
      issueTimestamp: int64,
      expiryTimestamp: int64,
      maxTimestamp: int64,
      tokenId: string,
      hmac: bytes,
      renewers: structs(principal),
    }),
    throttleTimeMs: int32,
  },
});
