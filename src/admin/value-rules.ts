// What the value of a broker's or a topic's setting may be.
import { splitList } from "../base/settings.ts";

/** Kafka's names for the types of settings, with the numbers that DescribeConfigs reports. */
export const ValueType = { BOOLEAN: 1, STRING: 2, INT: 3, SHORT: 4, LONG: 5, DOUBLE: 6, LIST: 7, PASSWORD: 9 } as const;

export interface ValueRule {
  readonly type: (typeof ValueType)[keyof typeof ValueType];
  /** Completes the sentence "It must be ...". */
  readonly wanted: string;
  readonly accepts: (value: string) => boolean;
}

export const LONG_MAX = 2n ** 63n - 1n;

function whole(type: ValueRule["type"], min: bigint, max: bigint): ValueRule {
  return {
    type,
    wanted: `a whole number from ${min} to ${max}`,
    accepts: (value) => /^[+-]?\d{1,20}$/.test(value) && BigInt(value) >= min && BigInt(value) <= max,
  };
}

export function short(min: number): ValueRule {
  return whole(ValueType.SHORT, BigInt(min), 32_767n);
}

export function int(min: number, max = 2 ** 31 - 1): ValueRule {
  return whole(ValueType.INT, BigInt(min), BigInt(max));
}

export function long(min: number | bigint = -LONG_MAX - 1n): ValueRule {
  return whole(ValueType.LONG, BigInt(min), LONG_MAX);
}

export function oneOf(...choices: string[]): ValueRule {
  return { type: ValueType.STRING, wanted: `one of ${choices.join(", ")}`, accepts: (text) => choices.includes(text) };
}

export const TEXT: ValueRule = { type: ValueType.STRING, wanted: "text", accepts: () => true };

export const LIST: ValueRule = { ...TEXT, type: ValueType.LIST };

export const PASSWORD: ValueRule = { ...TEXT, type: ValueType.PASSWORD };

export const NUMBER: ValueRule = {
  type: ValueType.DOUBLE,
  wanted: "a number",
  accepts: (value) => /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(value),
};

export const FLAG: ValueRule = {
  type: ValueType.BOOLEAN,
  wanted: "true or false",
  accepts: (value) => /^(true|false)$/i.test(value),
};

export const RATIO: ValueRule = {
  type: ValueType.DOUBLE,
  wanted: "a number from 0 to 1",
  accepts: (value) => NUMBER.accepts(value) && Number(value) >= 0 && Number(value) <= 1,
};

export const POSITIVE_NUMBER: ValueRule = {
  type: ValueType.DOUBLE,
  wanted: "a number above 0",
  accepts: (value) => NUMBER.accepts(value) && Number(value) > 0,
};

export const CLEANUP_POLICY: ValueRule = {
  type: ValueType.LIST,
  wanted: "compact, delete, both, or empty to keep everything",
  accepts: (value) => value === "" || value.split(",").every((item) => ["compact", "delete"].includes(item.trim())),
};

export const COMPRESSION = oneOf("uncompressed", "zstd", "lz4", "snappy", "gzip", "producer");

export const GZIP_LEVEL: ValueRule = {
  type: ValueType.INT,
  wanted: "-1, or 1 to 9",
  accepts: (value) => int(-1, 9).accepts(value) && Number(value) !== 0,
};

export const TIMESTAMP_TYPE = oneOf("CreateTime", "LogAppendTime");

export const THROTTLED_REPLICAS: ValueRule = {
  type: ValueType.LIST,
  wanted: "* or a list of PARTITION:BROKER",
  accepts: (value) => value === "*" || splitList(value).every((item) => /^\d+:\d+$/.test(item)),
};
