// Values for a message's fields that mostly make sense to a cluster, so that a request gets past the first checks.
import { BROKER_SETTINGS } from "../../src/admin/broker-settings.ts";
import { TOPIC_SETTINGS } from "../../src/admin/topic-settings.ts";
import type { Random } from "../../src/base/random.ts";
import { ZERO_UUID } from "../../src/base/uuid.ts";
import { ATTRIBUTE } from "../../src/protocol/record-batch.ts";
import { type FieldSpec, type FieldType, MAX_STRING_BYTES, type Shape } from "../../src/protocol/schema.ts";
import { fieldsAt } from "../protocol/definitions.ts";
import { mutatedBatch, validBatch } from "./entries.ts";
import { INT64_EDGES, oneIn, pick } from "./mutate.ts";

/** A node looks up the hosts that this one names. */
const BROKER_KEYS = [...BROKER_SETTINGS.keys()].filter((key) => key !== "max.connections.per.ip.overrides");
const SUBSCRIPTION = Buffer.from("00000000000100017400000000", "hex");

/** By `parent.field`. The first that matches, and has values of the field's type, counts. */
const LIKELY: readonly (readonly [RegExp, readonly unknown[]])[] = [
  [/configs\.name|configurationKeys/, [...TOPIC_SETTINGS.keys(), ...TOPIC_SETTINGS.keys(), ...BROKER_KEYS]],
  [/configs\.value/, ["0", "1", "-1", "1048576", "9223372036854775807", "true", "compact", "gzip", "0:1", "*", "0.5"]],
  [/features\.name|\.feature$/i, ["metadata.version"]],
  [/protocols\.name|protocolName/, ["range"]],
  [/protocolType/, ["consumer"]],
  [/listeners\.name/, ["PLAINTEXT"]],
  [/entityType/, ["user", "client-id", "ip"]],
  [/ops\.key/, ["producer_byte_rate", "request_percentage", "controller_mutation_rate", "connection_creation_rate"]],
  [/principalType/i, ["User"]],
  [/principal/i, ["User:a", "User:*"]],
  [/\.host(Filter)?$/, ["*"]],
  [/resourceName/, ["t", "u", "1", "", "kafka-cluster"]],
  [/memberId/, [""]],
  [/groupInstanceId/, [null, null, "instance"]],
  [/group|coordinatorKeys|\.key$/i, ["g", "h"]],
  [/transactionalId/i, ["x"]],
  [/topic|\.name$/i, ["t", "t", "t", "u", "u", "fresh", "__consumer_offsets", "__cluster_metadata"]],
  [/acks/, [-1, 1, 1, 0]],
  [/sessionTimeoutMs|transactionTimeoutMs/, [10_000]],
  [/maxBytes/i, [1, 1_000_000]],
  [/replicaId|leaderEpoch|sessionEpoch|generationId|numPartitions|replicationFactor/i, [-1, -1, 0, 1]],
  [/brokerId|replicas|isr/i, [1, 2, 3]],
  [/partition|index|epoch/i, [0, 0, 0, 1]],
  [/resourceType|patternType|operation$|permissionType/, [1, 2, 2, 3, 3, 4]],
  [/iterations/, [4096]],
  [/minSupportedVersion/, [7]],
  [/maxSupportedVersion|maxVersionLevel/, [21]],
  [/metadata|assignment/, [SUBSCRIPTION]],
  [/salt/, [Buffer.alloc(32, 1), Buffer.alloc(64, 1)]],
];

const ODD_STRINGS = [
  ...["", ".", "..", "../x", "a/b", "\0", "__proto__", "🛶", "x".repeat(249), "x".repeat(250)],
  ...[MAX_STRING_BYTES - 20, MAX_STRING_BYTES].map((length) => "x".repeat(length)),
];
const TOO_LONG = "x".repeat(MAX_STRING_BYTES + 1);
const BITS = { int8: 8, int16: 16, uint16: 16, int32: 32, int64: 64 };
/** Names that replies and requests give to the same thing. */
const ALIASES = {
  generationIdOrMemberEpoch: "generationId",
  v3AndBelowProducerId: "producerId",
  v3AndBelowProducerEpoch: "producerEpoch",
};
const LEARNED = /^(memberId|generationId|producerId|producerEpoch|sessionId|topicId|brokerEpoch|hmac|clusterId)$/;

export class Values {
  /** By field name: what the cluster has given out, such as member ids. The latest is last. */
  readonly #learned = new Map<string, unknown[]>();

  learn(value: unknown) {
    if (typeof value !== "object" || value === null || Buffer.isBuffer(value) || value["errorCode"]) return;
    for (const [name, member] of Object.entries(value)) {
      if (LEARNED.test(name) && member !== null)
        this.#learned.set(name, [...(this.#learned.get(name) ?? []), member].slice(-3));
      else this.learn(member);
    }
  }

  /** One field in `rarity` gets a value at the edge of its type. */
  of(random: Random, shape: Shape, version: number, isFlexible: boolean, rarity: number) {
    const struct = (members: Shape, parent: string) =>
      Object.fromEntries(
        fieldsAt(members, version).map(([name, spec]) => [name, field(spec, `${parent}.${name}`, name)]),
      );
    const field = (spec: FieldSpec, path: string, name: string) => {
      const isNullable = version >= spec.nullableSince;
      if (isNullable && oneIn(random, 6)) return null;
      return value(spec.type, path, name) ?? (isNullable ? null : "");
    };
    const value = (type: FieldType, path: string, name: string): unknown => {
      const isOdd = oneIn(random, rarity);
      if (type.kind === "struct") return struct(type.shape, name);
      if (type.kind === "array") {
        const length = pick(random, isOdd ? [0, 0, 3, 12] : [1, 1, 1, 2]);
        return Array.from(
          { length: name === "assignments" && oneIn(random, 2) ? 0 : length },
          () => value(type.item, path, name) ?? "",
        );
      }
      if (name === "records") return this.#records(random, isOdd);
      return isOdd ? odd(random, type.kind, isFlexible) : this.#likely(random, type.kind, path, name);
    };
    return struct(shape, "");
  }

  #records(random: Random, isOdd: boolean) {
    const id = Number(this.#learned.get("producerId")?.at(-1) ?? 7) % 2 ** 53;
    const producer = { id, epoch: Number(this.#learned.get("producerEpoch")?.at(-1) ?? 0), sequence: random.below(2) };
    const options = pick(random, [{}, {}, { producer }, { producer, attributes: ATTRIBUTE.transactional }]);
    return isOdd || oneIn(random, 2) ? mutatedBatch(random, options) : validBatch(random, options);
  }

  #likely(random: Random, kind: string, path: string, name: string) {
    const learned = this.#learned.get(ALIASES[name] ?? name);
    if (learned && !oneIn(random, 5)) return oneIn(random, 2) ? learned.at(-1) : pick(random, learned);
    const usual = {
      string: ["a"],
      bytes: [Buffer.from("b")],
      bool: [false, false, true],
      uuid: [ZERO_UUID, "AQEBAQEBAQEBAQEBAQEBAQ"],
    }[kind] ?? [0, 1, 2];
    const isOfKind = (values: readonly unknown[]) => kind !== "uuid" && typeof values.at(-1) === typeof usual[0];
    const chosen = pick(
      random,
      LIKELY.find(([pattern, values]) => pattern.test(path) && isOfKind(values))?.[1] ?? usual,
    );
    return kind === "int64" ? BigInt(chosen) : chosen;
  }
}

function odd(random: Random, kind: string, isFlexible: boolean) {
  if (kind === "string") return pick(random, isFlexible ? [...ODD_STRINGS, TOO_LONG] : ODD_STRINGS);
  if (kind === "bytes") return random.bytes(pick(random, [0, 1, 9, 200]));
  if (kind === "uuid") return random.bytes(16).toString("base64url");
  if (kind === "bool") return true;
  if (kind === "float64") return pick(random, [Number.NaN, Infinity, -1, 0, 1e-300, 1e300]);
  const limit = 2n ** BigInt(BITS[kind] - 1);
  const edge = pick(random, [...INT64_EDGES, limit - 1n, limit - 1n, limit - 2n, -limit]);
  const fitted = kind === "uint16" ? BigInt.asUintN(16, edge) : BigInt.asIntN(BITS[kind], edge);
  return kind === "int64" ? fitted : Number(fitted);
}
