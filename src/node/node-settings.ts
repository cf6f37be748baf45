// The keys of a node's file, beside those that brokers declare and Kafka's keys for TLS and SASL.
// The manual's reference is made from these, and a test holds each default to the one that the code reads.

/** A default in backticks is a value, and any other is a description. */
type Declared = Readonly<Record<string, readonly [fallback: string, meaning: string]>>;

export const EVERY_NODE_SETTINGS: Declared = {
  "process.roles": ["required", "`broker`, `controller`, or once no migration is under way, `broker,controller`"],
  "node.id": ["required", "A controller's must be among the voters, and must be no broker's"],
  "controller.quorum.voters": ["required", "`ID@HOST:PORT,...`, the same on every node"],
  "controller.listener.names": ["`CONTROLLER`", "The name of the quorum's listener"],
  "cluster.id": ["the directory's, ZooKeeper's, or derived from the voters", "A node of another cluster is refused"],
  "metadata.log.dir": ["the first of `log.dirs`", "Where the metadata log is kept"],
  "pontoon.http.listener": [
    "a controller's quorum port + 2; none on a broker",
    "`HOST:PORT` for [metrics, health and the console](monitoring.md)",
  ],
  "pontoon.log.level": ["`info`", "`debug`, `info`, `warn`, `error` or `silent`"],
  "pontoon.log.format": ["`auto`", "`text` on a terminal and `json` elsewhere, unless one is named"],
  "pontoon.jaas.file": ["the one in `KAFKA_OPTS`", "A JAAS file, for logins that are not inline"],
  "pontoon.login.timeout.ms": ["`15000`", "How long a peer gets for TLS and SASL"],
  "pontoon.queued.max.response.bytes": [
    "512 MiB",
    "The [replies that a listener holds](limits.md) for peers yet to read them",
  ],
};

export const CONTROLLER_SETTINGS: Declared = {
  listeners: ["this voter's address", "The quorum's listener"],
  "pontoon.control.listener": ["the quorum's port + 1", "gRPC, for the `pontoon` command and for tools"],
  "pontoon.control.authentication": [
    "none",
    "`certificate`, `scram` or both: see [operator access](operator-access.md)",
  ],
  "pontoon.control.allow.unauthenticated": ["`false`", "Opens gRPC and the console to the network with no login"],
  "pontoon.control.ssl.*": ["as the quorum's listener has `ssl.*`", "TLS for gRPC and the console"],
  "pontoon.http.host.names": ["none", "Further names by which browsers reach the console"],
  "pontoon.quorum.users": ["none", "The voters' principals, trusted for the Raft APIs before ACLs are loaded"],
  "pontoon.feed.redis.url": ["none", "Turns [the Redis feed](feed.md) on"],
  "pontoon.feed.redis.prefix": ["`pontoon`", "Begins each of the feed's keys"],
  "pontoon.feed.stream.max.length": ["`100000`", "Older entries of the feed's stream are dropped"],
  "pontoon.max.partitions": ["`10000000`", "Creating more is refused: see [capacity](controllers.md#capacity)"],
  "pontoon.max.topics": ["`1000000`", "The same for topics"],
  "num.partitions": ["`1`", "For new topics"],
  "default.replication.factor": ["`1`", "For new topics"],
  "unclean.leader.election.enable": ["`false`", "Unless a topic or the cluster sets it"],
  "delete.topic.enable": ["`true`", "With `false`, deleting a topic is refused"],
  "auto.leader.rebalance.enable": ["`true`", "Moves leaders back to their preferred replicas"],
  "leader.imbalance.check.interval.seconds": ["`300`", "How often that is done"],
  "broker.session.timeout.ms": ["`9000`", "An upgraded broker is fenced after this much silence"],
  "controller.quota.window.num": ["`11`", "How many windows the controller mutation quota spans"],
  "controller.quota.window.size.seconds": ["`1`", "The length of one"],
  "controller.quorum.fetch.timeout.ms": ["`2000`", "A follower stands for election after this much silence"],
  "controller.quorum.election.timeout.ms": ["`1000`", "How long one round of an election may take"],
  "metadata.log.max.record.bytes.between.snapshots": [
    "20 MiB, or [more in a large cluster](quorum.md#files)",
    "A snapshot is cut after this much of the log",
  ],
  "metadata.log.segment.bytes": ["16 MiB", "The size of the log's files"],
};

export const MIGRATION_SETTINGS: Declared = {
  "zookeeper.connect": ["none", "With the chroot. Without it, the cluster is one that has no ZooKeeper"],
  "zookeeper.session.timeout.ms": ["`18000`", "Also how long Kafka waits to take over from a dead quorum"],
  "zookeeper.connection.timeout.ms": ["the session timeout", "How long a connection may take"],
  "zookeeper.set.acl": ["`false`", "Gives new znodes the ACLs that Kafka would"],
  "pontoon.zookeeper.sasl.jaas.config": ["the JAAS file's `Client`", "The login to ZooKeeper"],
  "pontoon.zookeeper.wait.ms": ["`0`", "How long a first start waits for ZooKeeper to hold a cluster"],
  "pontoon.zookeeper.backup.dir": ["`metadata.log.dir`'s value", "Where `migrate finalize` saves ZooKeeper's tree"],
  "inter.broker.listener.name": ["`PLAINTEXT`", "Where the controller calls legacy brokers"],
  "control.plane.listener.name": ["none", "Used in its place for control requests"],
  "pontoon.gateway.listeners": ["required", "One `NAME://HOST:PORT` for each listener name that the brokers have"],
  "pontoon.gateway.advertised.listeners": ["the same", "Where brokers and clients reach those"],
  "pontoon.handshake.timeout.ms": ["`60000`", "How long brokers get to call Pontoon after the claim"],
  "password.encoder.secret": ["none", "For the brokers' [dynamic passwords](bridge.md#dynamic-passwords)"],
  "pontoon.broker.*": ["none", "`pontoon.broker.ID.password.encoder.secret`, for a broker whose secret differs"],
};

/** A name that ends in `*` stands for every key that begins so. */
export function declares(settings: Declared, key: string): boolean {
  return Object.keys(settings).some((name) => (name.endsWith("*") ? key.startsWith(name.slice(0, -1)) : key === name));
}
