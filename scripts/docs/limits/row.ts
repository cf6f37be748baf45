import { BROKER_SETTINGS } from "../../../src/admin/broker-settings.ts";

export type Row = readonly [what: string, limit: string, pastIt: string];

export function count(value: number): string {
  return value.toLocaleString("en-US");
}

export function size(bytes: number): string {
  if (bytes % 2 ** 20 === 0) return `${count(bytes / 2 ** 20)} MiB`;
  return bytes % 1024 === 0 ? `${count(bytes / 1024)} KiB` : `${count(bytes)} bytes`;
}

export function time(ms: number): string {
  if (ms % 60_000 === 0) return `${ms / 60_000} min`;
  return ms % 1000 === 0 ? `${ms / 1000} s` : `${ms} ms`;
}

/** A key with its default, which is the brokers' unless another is given. */
export function setting(key: string, format: (value: number) => string, fallback?: number): string {
  const value = fallback ?? Number(BROKER_SETTINGS.get(key)?.fallback);
  if (Number.isNaN(value)) throw new Error(`${key} has no default`);
  return `\`${key}\` (${value === 2 ** 31 - 1 ? "none" : format(value)})`;
}
