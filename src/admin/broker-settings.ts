// The settings that a broker declares, with Kafka's defaults. Any other key in its file is reported as ignored.
import { splitList } from "../base/settings.ts";
import {
  CLEANUP_POLICY,
  COMPRESSION,
  FLAG,
  GZIP_LEVEL,
  int,
  LONG_MAX,
  long,
  POSITIVE_NUMBER,
  RATIO,
  short,
  TEXT,
  TIMESTAMP_TYPE,
  type ValueRule,
} from "./value-rules.ts";

export interface BrokerSetting {
  readonly rule: ValueRule;
  /** Undefined if there is none, or if a synonym has it. */
  readonly fallback: string | undefined;
  /** It can be changed while the broker runs, for one broker or for all. Otherwise only the broker's file counts. */
  readonly isDynamic: boolean;
  /** Other keys that count when this one is not set, in order, each with what its value is multiplied by. */
  readonly synonyms: Readonly<Record<string, number>>;
}

type Fallback = string | number | bigint | boolean | undefined;

function fixed(rule: ValueRule, fallback?: Fallback, synonyms: BrokerSetting["synonyms"] = {}): BrokerSetting {
  return { rule, fallback: fallback?.toString(), isDynamic: false, synonyms };
}

function dynamic(rule: ValueRule, fallback?: Fallback, synonyms: BrokerSetting["synonyms"] = {}): BrokerSetting {
  return { ...fixed(rule, fallback, synonyms), isDynamic: true };
}

const MINUTE_MS = 60_000;
const HOUR_MS = 60 * MINUTE_MS;
const DAY_MS = 24 * HOUR_MS;
const MIB = 1024 * 1024;

const NODE = {
  "advertised.listeners": fixed(TEXT),
  "broker.heartbeat.interval.ms": fixed(int(1), 2_000),
  "broker.id": fixed(int(-1)),
  "broker.rack": fixed(TEXT),
  "cluster.id": fixed(TEXT),
  "controlled.shutdown.enable": fixed(FLAG, true),
  "controller.listener.names": fixed(TEXT),
  "controller.quorum.fetch.timeout.ms": fixed(int(100), 2_000),
  "controller.quorum.voters": fixed(TEXT),
  "initial.broker.registration.timeout.ms": fixed(int(1), MINUTE_MS),
  "inter.broker.listener.name": fixed(TEXT),
  "listener.security.protocol.map": fixed(TEXT),
  listeners: fixed(TEXT, "PLAINTEXT://:9092"),
  "log.dir": fixed(TEXT),
  "log.dirs": fixed(TEXT),
  "metadata.log.dir": fixed(TEXT),
  "metadata.log.max.record.bytes.between.snapshots": fixed(long(1), 20 * MIB),
  "metadata.log.segment.bytes": fixed(int(1024)),
  "node.id": fixed(int(0)),
  "process.roles": fixed(TEXT),
  "security.inter.broker.protocol": fixed(TEXT, "PLAINTEXT"),
};

const LIMITS_BY_HOST: ValueRule = {
  ...TEXT,
  wanted: "a list of HOST:COUNT",
  accepts: (value) => splitList(value).every((item) => /.:\s*\d+$/.test(item)),
};

export const NETWORK_SETTINGS = {
  "connections.max.idle.ms": fixed(long(), 10 * MINUTE_MS),
  "max.connections": dynamic(int(0), 2 ** 31 - 1),
  "max.connections.per.ip": dynamic(int(0), 2 ** 31 - 1),
  "max.connections.per.ip.overrides": dynamic(LIMITS_BY_HOST, ""),
  "queued.max.request.bytes": fixed(long(), -1),
  "socket.request.max.bytes": fixed(int(1), 100 * MIB),
};

const TOPIC_CREATION = {
  "auto.create.topics.enable": fixed(FLAG, true),
  "default.replication.factor": fixed(int(1, 32_767), 1),
  "num.partitions": fixed(int(1), 1),
  "offsets.topic.num.partitions": fixed(int(1), 50),
  "offsets.topic.replication.factor": fixed(short(1), 3),
  "offsets.topic.segment.bytes": fixed(int(MIB), 100 * MIB),
};

/** What a topic has unless it says otherwise. */
const TOPIC_DEFAULTS = {
  "compression.type": dynamic(COMPRESSION, "producer"),
  "log.cleaner.delete.retention.ms": dynamic(long(0), DAY_MS),
  "log.cleaner.max.compaction.lag.ms": dynamic(long(1), LONG_MAX),
  "log.cleaner.min.cleanable.ratio": dynamic(RATIO, 0.5),
  "log.cleaner.min.compaction.lag.ms": dynamic(long(0), 0),
  "log.cleanup.policy": dynamic(CLEANUP_POLICY, "delete"),
  "log.flush.interval.messages": dynamic(long(1), LONG_MAX),
  "log.flush.interval.ms": dynamic(long(0), undefined, { "log.flush.scheduler.interval.ms": 1 }),
  "log.flush.scheduler.interval.ms": fixed(long(0), LONG_MAX),
  "log.message.timestamp.after.max.ms": dynamic(long(0), LONG_MAX, { "log.message.timestamp.difference.max.ms": 1 }),
  "log.message.timestamp.before.max.ms": dynamic(long(0), LONG_MAX, { "log.message.timestamp.difference.max.ms": 1 }),
  "log.message.timestamp.difference.max.ms": dynamic(long(0)),
  "log.message.timestamp.type": dynamic(TIMESTAMP_TYPE, "CreateTime"),
  "log.retention.bytes": dynamic(long(), -1),
  "log.retention.hours": fixed(int(-(2 ** 31)), 168),
  "log.retention.minutes": fixed(int(-(2 ** 31))),
  "log.retention.ms": dynamic(long(), undefined, {
    "log.retention.minutes": MINUTE_MS,
    "log.retention.hours": HOUR_MS,
  }),
  "log.roll.hours": fixed(int(1), 168),
  "log.roll.ms": dynamic(long(1), undefined, { "log.roll.hours": HOUR_MS }),
  "log.segment.bytes": dynamic(int(14), 1024 * MIB),
  "message.max.bytes": dynamic(int(0), MIB + 12),
  "min.insync.replicas": dynamic(int(1), 1),
};

/** Topics inherit these too, and stock brokers act on them. A Pontoon broker only describes them. */
const WITHOUT_EFFECT = {
  "compression.gzip.level": dynamic(GZIP_LEVEL, -1),
  "compression.lz4.level": dynamic(int(1, 17), 9),
  "compression.zstd.level": dynamic(int(-131_072, 22), 3),
  "log.index.interval.bytes": dynamic(int(0), 4096),
  "log.index.size.max.bytes": dynamic(int(4), 10 * MIB),
  "log.preallocate": dynamic(FLAG, false),
  "log.roll.jitter.hours": fixed(int(0), 0),
  "log.roll.jitter.ms": dynamic(long(0), undefined, { "log.roll.jitter.hours": HOUR_MS }),
  "log.segment.delete.delay.ms": dynamic(long(0), MINUTE_MS),
  // Elections are the controllers' business.
  "unclean.leader.election.enable": dynamic(FLAG, false),
};

const STORAGE = {
  "log.cleaner.backoff.ms": dynamic(long(0), 15_000),
  "log.cleaner.dedupe.buffer.size": dynamic(long(1), 128 * MIB),
  "log.cleaner.enable": fixed(FLAG, true),
  "log.cleaner.io.max.bytes.per.second": dynamic(POSITIVE_NUMBER, "1.7976931348623157E308"),
  "log.retention.check.interval.ms": fixed(long(1), 5 * MINUTE_MS),
  "producer.id.expiration.ms": dynamic(int(1), DAY_MS),
};

const REPLICAS = {
  "fetch.max.bytes": fixed(int(1024), 55 * MIB),
  "max.incremental.fetch.session.cache.slots": fixed(int(0), 1_000),
  "replica.fetch.backoff.ms": fixed(int(0), 1_000),
  "replica.fetch.max.bytes": fixed(int(0), MIB),
  "replica.fetch.min.bytes": fixed(int(0), 1),
  "replica.fetch.response.max.bytes": fixed(int(0), 10 * MIB),
  "replica.fetch.wait.max.ms": fixed(int(0), 500),
  "replica.lag.time.max.ms": fixed(long(1), 30_000),
  "replica.socket.timeout.ms": fixed(int(1), 30_000),
};

const THROTTLES = {
  "follower.replication.throttled.rate": dynamic(long(0), LONG_MAX),
  "leader.replication.throttled.rate": dynamic(long(0), LONG_MAX),
  "replica.alter.log.dirs.io.max.bytes.per.second": dynamic(long(0), LONG_MAX),
};

const GROUPS = {
  "group.initial.rebalance.delay.ms": fixed(int(0), 3_000),
  "group.max.session.timeout.ms": fixed(int(1), 30 * MINUTE_MS),
  "group.max.size": fixed(int(1), 2 ** 31 - 1),
  "group.min.session.timeout.ms": fixed(int(0), 6_000),
  "offset.metadata.max.bytes": fixed(int(0), 4096),
  "offsets.commit.timeout.ms": fixed(int(1), 5_000),
  "offsets.retention.check.interval.ms": fixed(long(1), 10 * MINUTE_MS),
  "offsets.retention.minutes": fixed(int(1), 7 * 24 * 60),
};

const TRANSACTIONS = {
  "transaction.abort.timed.out.transaction.cleanup.interval.ms": fixed(int(1), 10_000),
  "transaction.max.timeout.ms": fixed(int(1), 15 * MINUTE_MS),
  "transaction.partition.verification.enable": dynamic(FLAG, true),
  "transaction.remove.expired.transaction.cleanup.interval.ms": fixed(int(1), HOUR_MS),
  "transaction.state.log.min.isr": fixed(int(1), 2),
  "transaction.state.log.num.partitions": fixed(int(1), 50),
  "transaction.state.log.replication.factor": fixed(short(1), 3),
  "transaction.state.log.segment.bytes": fixed(int(1), 100 * MIB),
  "transactional.id.expiration.ms": fixed(int(1), 7 * DAY_MS),
};

const ACCESS = {
  "allow.everyone.if.no.acl.found": fixed(FLAG, false),
  "authorizer.class.name": fixed(TEXT, ""),
  "quota.window.num": fixed(int(1), 11),
  "quota.window.size.seconds": fixed(int(1), 1),
  "super.users": fixed(TEXT),
};

export const BROKER_SETTINGS: ReadonlyMap<string, BrokerSetting> = new Map(
  Object.entries({
    ...NODE,
    ...NETWORK_SETTINGS,
    ...TOPIC_CREATION,
    ...TOPIC_DEFAULTS,
    ...WITHOUT_EFFECT,
    ...STORAGE,
    ...REPLICAS,
    ...THROTTLES,
    ...GROUPS,
    ...TRANSACTIONS,
    ...ACCESS,
  }),
);

export function isActedOn(key: string): boolean {
  return BROKER_SETTINGS.has(key) && !Object.hasOwn(WITHOUT_EFFECT, key);
}
