// The feed's keys in Redis. Each write is one script, which first checks that the keys are as this writer left them.
// Names from the cluster are only ever arguments.
import { Redis } from "ioredis";
import { EMPTY_IMAGE, type Image } from "../metadata/image.ts";
import type { FeedConfig } from "./config.ts";
import type { Entry } from "./entries.ts";

const FORMAT_VERSION = "1";
const TIMEOUT_MS = 5_000;
const KEY_NAMES = ["meta", "changes", "brokers", "topics", "partitions"] as const;

const PRELUDE = `
local meta, changes = KEYS[1], KEYS[2]
local hashes = { brokers = KEYS[3], topics = KEYS[4], partitions = KEYS[5] }
local time = redis.call('TIME')
local nowMs = time[1] * 1000 + math.floor(time[2] / 1000)`;

/** Empties the keys for a new generation, which it returns. Generations rise, even across a flush. */
const BEGIN = `${PRELUDE}
local version, clusterId, logIdentity, epoch = unpack(ARGV)
local old = redis.call('HMGET', meta, 'clusterId', 'logIdentity', 'epoch', 'generation', 'updatedMs')
local isAnothers = old[1] and (old[1] ~= clusterId or (old[2] ~= logIdentity and nowMs - (tonumber(old[5]) or 0) < ${TIMEOUT_MS}))
if isAnothers then return redis.error_reply('the prefix is in use by another cluster') end
if old[2] == logIdentity and tonumber(old[3]) > tonumber(epoch) then
  return redis.error_reply('a later controller writes the feed')
end
local generation = string.format('%.0f', math.max(nowMs, (tonumber(old[4]) or 0) + 1))
redis.call('UNLINK', unpack(KEYS))
redis.call('HSET', meta, 'version', version, 'clusterId', clusterId, 'logIdentity', logIdentity, 'epoch', epoch,
  'generation', generation, 'position', generation .. '-0', 'state', 'building', 'updatedMs', nowMs)
redis.call('XADD', changes, generation .. '-0', 'hash', 'reset')
return generation`;

/** Returns the new position, or nothing if the keys are not as expected. */
const WRITE = `${PRELUDE}
local position, building, maxLength, offset, phase, state, sizes = unpack(ARGV, 1, 7)
if redis.call('HGET', meta, 'position') ~= position or redis.call('EXISTS', changes) == 0 then return false end
local generation, sequence = string.match(position, '(%d+)-(%d+)')
local function announce(hash, field, value)
  if building == '1' then return end
  sequence = sequence + 1
  position = generation .. '-' .. string.format('%.0f', sequence)
  redis.call('XADD', changes, 'MAXLEN', maxLength, position, 'hash', hash, 'field', field, 'value', value, 'offset', offset)
end
for at = 8, #ARGV, 3 do
  local hash, field, value = ARGV[at], ARGV[at + 1], ARGV[at + 2]
  if value == '' then redis.call('HDEL', hashes[hash], field) else redis.call('HSET', hashes[hash], field, value) end
  announce(hash, field, value)
end
if sizes ~= '' then
  local found = {}
  for at = 3, 5 do found[#found + 1] = redis.call('HLEN', KEYS[at]) end
  if table.concat(found, ' ') ~= sizes then return false end
  if redis.call('HGET', meta, 'phase') ~= phase then announce('meta', 'phase', phase) end
  redis.call('HSET', meta, 'state', state, 'offset', offset, 'phase', phase)
end
redis.call('HSET', meta, 'position', position, 'updatedMs', nowMs)
return position`;

export interface Writer {
  readonly clusterId: string;
  readonly logIdentity: string;
  readonly epoch: number;
}

/** What the hashes are being brought up to. */
export interface Goal {
  /** The empty one while the log does not describe the cluster. */
  readonly image: Image;
  readonly offset: bigint;
  readonly phase: string;
  /** The entries are part of a rebuild, and are not announced. */
  readonly building: boolean;
}

/** One connection. After any failure it is of no more use. */
export class FeedStore {
  readonly #config: FeedConfig;
  readonly #redis: Redis;
  #position = "";
  #lastError: unknown;

  constructor(config: FeedConfig) {
    this.#config = config;
    // Nothing is queued or tried again here, so nothing can pile up or arrive late.
    this.#redis = new Redis(config.url, {
      lazyConnect: true,
      enableOfflineQueue: false,
      maxRetriesPerRequest: 0,
      retryStrategy: () => null,
      connectTimeout: TIMEOUT_MS,
      commandTimeout: TIMEOUT_MS,
      disconnectTimeout: 0,
    });
    this.#redis.on("error", (error: unknown) => {
      this.#lastError = error;
    });
  }

  /** The rejection would only say that the connection is closed; the event before it says why. */
  async connect(): Promise<void> {
    await this.#redis.connect().catch((error: unknown) => Promise.reject(this.#lastError ?? error));
    // After a SELECT that failed, the client would go on in database 0.
    if (this.#lastError) throw this.#lastError;
  }

  async begin({ clusterId, logIdentity, epoch }: Writer): Promise<void> {
    this.#position = `${await this.#run(BEGIN, [FORMAT_VERSION, clusterId, logIdentity, String(epoch)])}-0`;
  }

  /** False if the keys were flushed, restored or taken over. The last write towards a goal also counts the fields. */
  async write(entries: readonly Entry[], { image, offset, phase, building }: Goal, isLast: boolean): Promise<boolean> {
    const sizes = isLast ? `${image.brokers.size} ${image.topics.size} ${image.partitionCount}` : "";
    const args = [
      this.#position,
      building ? "1" : "0",
      String(this.#config.maxStreamLength),
      String(offset),
      phase,
      image === EMPTY_IMAGE ? "waiting" : "ready",
      sizes,
    ];
    for (const { hash, field, value } of entries) args.push(hash, field, value);
    const position = await this.#run(WRITE, args);
    if (typeof position === "string") this.#position = position;
    return typeof position === "string";
  }

  close(): void {
    this.#redis.disconnect();
  }

  #run(script: string, args: readonly string[]): Promise<unknown> {
    const keys = KEY_NAMES.map((name) => `${this.#config.prefix}:${name}`);
    return this.#redis.call("EVAL", [script, keys.length, ...keys, ...args]);
  }
}
