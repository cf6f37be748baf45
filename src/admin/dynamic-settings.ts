// Which of a broker's settings may be set while it runs, by Kafka's rules. Apache's brokers read the same log, so this
// covers their keys too, also those that a Pontoon broker does not act on.
import { BROKER_SETTINGS } from "./broker-settings.ts";
import { FLAG, int, LIST, long, NUMBER, oneOf, PASSWORD, short, TEXT, type ValueRule } from "./value-rules.ts";

/** For the cluster, for one broker, or for one of its listeners. */
const CONNECTION_LIMITS = {
  "max.connection.creation.rate": int(0),
  "max.connections": int(0),
  "num.network.threads": int(1),
};

const CLUSTER_WIDE = {
  ...CONNECTION_LIMITS,
  "background.threads": int(1),
  "config.providers": LIST,
  "log.cleaner.io.buffer.load.factor": NUMBER,
  "log.cleaner.io.buffer.size": int(0),
  "log.cleaner.threads": int(0),
  "log.local.retention.bytes": long(-2),
  "log.local.retention.ms": long(-2),
  "log.message.downconversion.enable": FLAG,
  "metric.reporters": LIST,
  "num.io.threads": int(1),
  "num.recovery.threads.per.data.dir": int(1),
  "num.replica.fetchers": int(1),
  "remote.fetch.max.wait.ms": int(1),
  "remote.list.offsets.request.timeout.ms": long(1),
  "remote.log.index.file.cache.total.size.bytes": long(1),
  "remote.log.manager.copier.thread.pool.size": int(1),
  "remote.log.manager.copy.max.bytes.per.second": long(1),
  "remote.log.manager.expiration.thread.pool.size": int(1),
  "remote.log.manager.fetch.max.bytes.per.second": long(1),
  "remote.log.manager.follower.thread.pool.size": int(1),
  "remote.log.reader.threads": int(1),
};

/** Only under `listener.name.NAME.`. */
const PER_LISTENER = {
  "ssl.key.password": PASSWORD,
  "ssl.keystore.certificate.chain": PASSWORD,
  "ssl.keystore.key": PASSWORD,
  "ssl.keystore.location": TEXT,
  "ssl.keystore.password": PASSWORD,
  "ssl.keystore.type": TEXT,
  "ssl.truststore.certificates": PASSWORD,
  "ssl.truststore.location": TEXT,
  "ssl.truststore.password": PASSWORD,
  "ssl.truststore.type": TEXT,
};

const PER_BROKER = {
  "advertised.listeners": TEXT,
  "listener.security.protocol.map": TEXT,
  listeners: TEXT,
  "principal.builder.class": TEXT,
  "sasl.enabled.mechanisms": LIST,
  "sasl.jaas.config": PASSWORD,
  "sasl.kerberos.kinit.cmd": TEXT,
  "sasl.kerberos.min.time.before.relogin": long(),
  "sasl.kerberos.principal.to.local.rules": LIST,
  "sasl.kerberos.service.name": TEXT,
  "sasl.kerberos.ticket.renew.jitter": NUMBER,
  "sasl.kerberos.ticket.renew.window.factor": NUMBER,
  "sasl.login.refresh.buffer.seconds": short(0),
  "sasl.login.refresh.min.period.seconds": short(0),
  "sasl.login.refresh.window.factor": NUMBER,
  "sasl.login.refresh.window.jitter": NUMBER,
  "sasl.mechanism.inter.broker.protocol": TEXT,
  "ssl.cipher.suites": LIST,
  "ssl.client.auth": oneOf("required", "requested", "none"),
  "ssl.enabled.protocols": LIST,
  "ssl.endpoint.identification.algorithm": TEXT,
  "ssl.engine.factory.class": TEXT,
  "ssl.keymanager.algorithm": TEXT,
  "ssl.protocol": TEXT,
  "ssl.provider": TEXT,
  "ssl.secure.random.implementation": TEXT,
  "ssl.trustmanager.algorithm": TEXT,
};

const APACHE_RULES = new Map<string, ValueRule>(Object.entries({ ...CLUSTER_WIDE, ...PER_LISTENER, ...PER_BROKER }));

/** The first words of Kafka's keys, and Pontoon's. A key that begins otherwise may be a plug-in's. */
const OWN_FAMILIES = new Set(
  `add advertised alter authorizer auto background broker client compression connection connections control controlled
  controller create default delegation delete early eligible fetch follower group initial inter internal kafka leader log
  max message metadata metrics min node num offset offsets password pontoon process producer queued quota remote replica
  replication request reserved sasl security server share socket ssl telemetry transaction transactional unclean unstable
  zookeeper`.split(/\s+/),
);

const LISTENER_PREFIX = /^listener\.name\.[^.]*\./;

/** Undefined for a key that nobody declares, whose value may be anything, a secret too. */
export function brokerRuleOf(key: string): ValueRule | undefined {
  const name = key.replace(LISTENER_PREFIX, "");
  return APACHE_RULES.get(name) ?? BROKER_SETTINGS.get(name)?.rule;
}

export function isSensitiveBrokerKey(key: string): boolean {
  return (brokerRuleOf(key) ?? PASSWORD).type === PASSWORD.type;
}

/** Why the key cannot be set for one broker, or for all, or undefined if it can. */
export function dynamicKeyProblem(key: string, scope: "broker" | "cluster"): string | undefined {
  const name = key.replace(LISTENER_PREFIX, "");
  if (Object.hasOwn(PER_LISTENER, key)) return `can change only for one listener, as listener.name.NAME.${key}`;
  if (name !== key || Object.hasOwn(PER_BROKER, key)) {
    return scope === "broker" || Object.hasOwn(CONNECTION_LIMITS, name) ? undefined : "can be set only for one broker";
  }
  if (APACHE_RULES.has(key) || BROKER_SETTINGS.get(key)?.isDynamic) return undefined;
  const isOwn = BROKER_SETTINGS.has(key) || OWN_FAMILIES.has(key.split(".", 1)[0] ?? "");
  return isOwn
    ? "is not a setting that can change while a broker runs. If it exists, set it in the broker's file"
    : undefined;
}
