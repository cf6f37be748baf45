// Small changes to valid input, of the kinds that find unchecked lengths, overflows and slow patterns.
import type { Random } from "../../src/base/random.ts";

const INT32_EDGES = [0, 1, -1, -2, 127, 128, 32_767, 32_768, 1e6, 5e7, 2 ** 30, 2 ** 31 - 1, -(2 ** 31)];
export const INT64_EDGES = [...INT32_EDGES.map(BigInt), 2n ** 32n, 2n ** 53n, 2n ** 63n - 1n, -(2n ** 63n)];
const VARINTS = ["00", "01", "ff7f", "80e1eb17", "feffffff07", "ffffffff0f", "ffffffffffffffffff01", "808080808080"];
const NUMERALS = [
  "-1",
  "0",
  "1.5",
  "1e999",
  "2147483647",
  "2147483648",
  "9223372036854775807",
  "9".repeat(19),
  "9".repeat(40),
];
const MARKS = [
  ..." \t\n\r\0\x01\\\"'=:,;{}[]/*#!%$.-ÿ\ud800🛶",
  "\\u",
  "/*",
  "/* ",
  "\\\n",
  "__proto__",
  "constructor",
];
/** Long enough that a pattern which takes quadratic time takes seconds. */
const RUN_LENGTH = 100_000;

export function pick<T>(random: Random, choices: readonly T[]) {
  return choices[random.below(choices.length)] as T;
}

export function oneIn(random: Random, count: number) {
  return random.below(count) === 0;
}

function repeatedly<T>(random: Random, value: T, change: (value: T) => T) {
  let changed = change(value);
  while (oneIn(random, 3)) changed = change(changed);
  return changed;
}

export function mutateBytes(random: Random, valid: Buffer) {
  return repeatedly(random, valid, (bytes) => {
    // Headers hold most of the lengths.
    const at = random.below(oneIn(random, 3) ? Math.min(bytes.length, 64) : bytes.length);
    const spliced = (removedCount: number, added: Buffer) =>
      Buffer.concat([bytes.subarray(0, at), added, bytes.subarray(at + removedCount)]);
    const overwritten = (added: Buffer) => spliced(added.length, added).subarray(0, bytes.length);
    const edge = Buffer.alloc(8);
    edge.writeBigInt64BE(pick(random, INT64_EDGES));
    const from = random.below(bytes.length);
    return pick(random, [
      () => overwritten(Buffer.of((bytes[at] ?? 0) ^ (1 << random.below(8)))),
      () => overwritten(Buffer.of((bytes[at] ?? 0) + pick(random, [1, -1]))),
      () => overwritten(random.bytes(1 + random.below(4))),
      () => overwritten(edge.subarray(pick(random, [0, 4, 4, 6]))),
      () => overwritten(edge.subarray(4).reverse()),
      () => spliced(1, Buffer.from(pick(random, VARINTS), "hex")),
      () => spliced(1 + random.below(16), Buffer.alloc(0)),
      () => spliced(0, bytes.subarray(from, from + random.below(100))),
      () => Buffer.from(bytes.subarray(0, at)),
    ])();
  });
}

export function mutateText(random: Random, valid: string) {
  return repeatedly(random, valid, (text) => {
    const at = random.below(text.length + 1);
    const spliced = (removedCount: number, added: string) => text.slice(0, at) + added + text.slice(at + removedCount);
    const piece = oneIn(random, 2) ? pick(random, MARKS) : text.slice(at, at + 1 + random.below(12));
    if (oneIn(random, 12)) return spliced(0, piece.repeat(RUN_LENGTH / (piece.length || 1)));
    return pick(random, [
      () => spliced(random.below(2), pick(random, MARKS)),
      () => spliced(0, piece),
      () => spliced(1 + random.below(12), ""),
      () => text.slice(0, at) + text.slice(at).replace(/\d+/, pick(random, NUMERALS)),
      () => text.slice(0, at),
    ])();
  });
}

/** Mostly keeps the syntax, so that the change reaches what checks the meaning. */
export function mutateJson(random: Random, text: string) {
  if (!text.startsWith("{") || oneIn(random, 4)) return mutateText(random, text);
  const change = (value: unknown): unknown => {
    if (typeof value === "string" && !oneIn(random, 4)) return mutateText(random, value);
    const entries = typeof value === "object" && value !== null ? Object.entries(value) : [];
    if (entries.length === 0 || oneIn(random, 8)) {
      return pick(random, [null, true, "", [], {}, [value], 0.5, 2 ** 53, ...INT32_EDGES]);
    }
    const at = random.below(entries.length);
    const [key, member] = entries[at];
    if (oneIn(random, 6)) entries.splice(at, 1);
    else if (oneIn(random, 5))
      entries.push([oneIn(random, 2) ? mutateText(random, key) : pick(random, NUMERALS), member]);
    else entries[at] = [key, change(member)];
    return Array.isArray(value) ? entries.map(([, each]) => each) : Object.fromEntries(entries);
  };
  return JSON.stringify(repeatedly(random, JSON.parse(text), change));
}
