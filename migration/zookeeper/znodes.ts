// The formats of Kafka's znodes. Readers ignore keys they do not know, and writers use the shapes that every
// release from 2.8 on reads.

import { z } from "zod";
import { formatListener, type Listener, parseListener } from "../../src/base/address.ts";
import { isUuid, type Uuid } from "../../src/base/uuid.ts";
import { type Reassignment, reassignmentOf } from "../../src/metadata/partition-table.ts";
import { SECURITY_PROTOCOLS } from "../../src/network/identity.ts";
import { MAX_STRING_BYTES } from "../../src/protocol/schema.ts";
import { decodeJson, encodeJson, isInt32, isInt32List, isRecordOf, MalformedZnode, textSchema } from "./json.ts";
import { MAX_MULTI_BYTES, operationBytes } from "./zookeeper.ts";

/** Undefined for a znode that Pontoon could write again. */
export function oversizeOf(path: string, data: Buffer): MalformedZnode | undefined {
  if (operationBytes({ type: "create", path, data }) <= MAX_MULTI_BYTES) return undefined;
  return new MalformedZnode(path, `it has ${data.length} bytes, and Pontoon can write back at most ${MAX_MULTI_BYTES}`);
}

export interface BrokerEndpoint extends Listener {
  readonly securityProtocol: number;
}

export interface BrokerInfo {
  readonly endpoints: BrokerEndpoint[];
  readonly rack: string | null;
}

const brokerSchema = z.object({
  endpoints: z.array(textSchema),
  listener_security_protocol_map: z.record(z.string(), z.string()).optional(),
  rack: textSchema.nullish(),
  pontoon_gateway: z.boolean().optional(),
});

export function decodeBroker(path: string, data: Buffer): BrokerInfo {
  const json = decodeJson(path, data, brokerSchema);
  const endpoints = json.endpoints.map((text, index) => {
    const listener = parseListener(text);
    if (!listener) throw new MalformedZnode(path, `endpoints.${index} is not NAME://host:port`);
    // Before there was a map, a listener was named after its protocol.
    const protocol = json.listener_security_protocol_map?.[listener.name] ?? listener.name;
    const securityProtocol = (SECURITY_PROTOCOLS as readonly string[]).indexOf(protocol);
    if (securityProtocol < 0) throw new MalformedZnode(path, `${listener.name} has no known security protocol`);
    return { ...listener, securityProtocol };
  });
  return { endpoints, rack: json.rack ?? null };
}

/** A controller's gateway as a broker's registration, with a key that tells the two apart. */
export function encodeGateway(listeners: readonly BrokerEndpoint[], rack: string | null, wallMs: number): Buffer {
  const registration = {
    version: 4,
    host: listeners[0]?.host,
    port: listeners[0]?.port,
    jmx_port: -1,
    timestamp: String(wallMs),
    endpoints: listeners.map(formatListener),
    listener_security_protocol_map: Object.fromEntries(
      listeners.map(({ name, securityProtocol }) => [name, SECURITY_PROTOCOLS[securityProtocol]]),
    ),
    rack: rack ?? undefined,
    pontoon_gateway: true,
  };
  return Buffer.from(JSON.stringify(registration));
}

export function isGateway(path: string, data: Buffer): boolean {
  return decodeJson(path, data, brokerSchema).pontoon_gateway === true;
}

export interface TopicInfo {
  readonly topicId: Uuid | undefined;
  /** The replicas of each partition. During a reassignment, the old and the new ones together. */
  readonly assignment: readonly (readonly number[])[];
  /** By partition, for those that are moving. */
  readonly reassignments: ReadonlyMap<number, Reassignment>;
}

const replicasByPartition = z.record(z.string(), z.array(z.int32())).nullish();

const topicSchema = z.object({
  topic_id: z.string().refine(isUuid, "expected 22 characters of base64").nullish(),
  partitions: replicasByPartition,
  adding_replicas: replicasByPartition,
  removing_replicas: replicasByPartition,
});

function isPlainTopic({ topic_id, partitions, adding_replicas, removing_replicas }: Record<string, unknown>): boolean {
  const hasId = typeof topic_id === "string" && isUuid(topic_id);
  return hasId && [partitions, adding_replicas, removing_replicas].every((lists) => isRecordOf(lists, isInt32List));
}

export function decodeTopic(path: string, data: Buffer): TopicInfo {
  const json = decodeJson(path, data, topicSchema, isPlainTopic);
  const partitions = json.partitions ?? {};
  const assignment = Object.values(partitions).map((_, index) => {
    const replicas = partitions[index];
    if (!replicas) throw new MalformedZnode(path, `partition ${index} is missing`);
    if (replicas.length === 0) throw new MalformedZnode(path, `partition ${index} has no replicas`);
    return replicas;
  });
  const reassignments = new Map<number, Reassignment>();
  for (const key of Object.keys({ ...json.adding_replicas, ...json.removing_replicas })) {
    const replicas = partitions[key] ?? [];
    const among = (moves: typeof json.partitions): number[] => replicas.filter((id) => moves?.[key]?.includes(id));
    const move = reassignmentOf(among(json.adding_replicas), among(json.removing_replicas));
    if (move && Math.max(move.adding.length, move.removing.length) === replicas.length) {
      throw new MalformedZnode(path, `partition ${key} is moving from, or to, no replica at all`);
    }
    if (move) reassignments.set(Number(key), move);
  }
  return { topicId: json.topic_id ?? undefined, assignment, reassignments };
}

export function encodeTopic(topic: Omit<TopicInfo, "reassignments"> & Partial<TopicInfo>): Buffer {
  const byPartition = (part: keyof Reassignment): Record<number, readonly number[]> =>
    Object.fromEntries(
      [...(topic.reassignments ?? [])].flatMap(([index, move]) => (move[part].length > 0 ? [[index, move[part]]] : [])),
    );
  return encodeJson({
    partitions: { ...topic.assignment },
    topic_id: topic.topicId,
    adding_replicas: byPartition("adding"),
    removing_replicas: byPartition("removing"),
    version: 3,
  });
}

/** Leaves the rest of a well-formed topic znode as it is. */
export function withTopicId(data: Buffer, topicId: Uuid): Buffer {
  return encodeJson({ ...JSON.parse(data.toString()), topic_id: topicId, version: 3 });
}

/** The partition epoch is not in here: it is the znode's version. */
export interface PartitionState {
  /** -1 if there is none. */
  readonly leader: number;
  readonly leaderEpoch: number;
  readonly isr: readonly number[];
  readonly recovering: boolean;
}

const partitionStateSchema = z.object({
  leader: z.int32(),
  leader_epoch: z.int32(),
  isr: z.array(z.int32()),
  leader_recovery_state: z.literal([0, 1]).optional(),
});

function isPlainState({ leader, leader_epoch, isr, leader_recovery_state }: Record<string, unknown>): boolean {
  return isInt32(leader) && isInt32(leader_epoch) && isInt32List(isr) && leader_recovery_state === undefined;
}

export function decodePartitionState(path: string, data: Buffer): PartitionState & { readonly isr: number[] } {
  const { leader, leader_epoch, isr, leader_recovery_state } = decodeJson(
    path,
    data,
    partitionStateSchema,
    isPlainState,
  );
  return { leader, leaderEpoch: leader_epoch, isr, recovering: leader_recovery_state === 1 };
}

export function encodePartitionState(state: PartitionState, controllerEpoch: number): Buffer {
  return encodeJson({
    controller_epoch: controllerEpoch,
    leader: state.leader,
    version: 1,
    leader_epoch: state.leaderEpoch,
    isr: state.isr,
    leader_recovery_state: state.recovering ? 1 : undefined,
  });
}

const configSchema = z.object({ config: z.record(z.string(), z.string()).nullish() });

function isPlainConfig({ config }: Record<string, unknown>): boolean {
  return isRecordOf(config, (value) => typeof value === "string");
}

/** A znode that only holds others has no data, which reads as no settings. */
export function decodeConfig(path: string, data: Buffer): Map<string, string> {
  const config = new Map(
    data.length === 0 ? [] : Object.entries(decodeJson(path, data, configSchema, isPlainConfig).config ?? {}),
  );
  if (data.length > MAX_STRING_BYTES && [...config].flat().some((text) => Buffer.byteLength(text) > MAX_STRING_BYTES)) {
    throw new MalformedZnode(
      path,
      `it has a key or value of over ${MAX_STRING_BYTES} bytes, which KRaft brokers cannot read`,
    );
  }
  return config;
}

export function encodeConfig(config: Iterable<readonly [string, string]>): Buffer {
  return encodeJson({ version: 1, config: Object.fromEntries(config) });
}

const configChangeSchema = z.union([
  z.object({ entity_path: z.string() }),
  z.object({ entity_type: z.string(), entity_name: z.string() }),
]);

/** Gives the path of the entity that changed, such as `topics/orders`. */
export function decodeConfigChange(path: string, data: Buffer): string {
  const json = decodeJson(path, data, configChangeSchema);
  return "entity_path" in json ? json.entity_path : `${json.entity_type}/${json.entity_name}`;
}

export function encodeConfigChange(entityPath: string): Buffer {
  return encodeJson({ version: 2, entity_path: entityPath });
}

const logDirEventSchema = z.object({ broker: z.int32() });

/** Gives the broker whose directory has failed. */
export function decodeLogDirEvent(path: string, data: Buffer): number {
  return decodeJson(path, data, logDirEventSchema).broker;
}

const controllerSchema = z.object({ brokerid: z.int32() });

export function decodeController(path: string, data: Buffer): number {
  return decodeJson(path, data, controllerSchema).brokerid;
}

/** Version 1 has no KRaft epoch, on seeing which brokers from 3.7.1 on stop writing configs and creating topics. */
export function encodeController(brokerId: number, wallMs: number): Buffer {
  return encodeJson({ version: 1, brokerid: brokerId, timestamp: String(Math.floor(wallMs)) });
}

export function decodeControllerEpoch(path: string, data: Buffer): number {
  const text = data.toString();
  if (!/^\d+$/.test(text) || Number(text) >= 2 ** 31) throw new MalformedZnode(path, "it is not a 32-bit whole number");
  return Number(text);
}

export function encodeControllerEpoch(epoch: number): Buffer {
  return Buffer.from(String(epoch));
}

const clusterIdSchema = z.object({ id: z.string().min(1) });

export function decodeClusterId(path: string, data: Buffer): string {
  return decodeJson(path, data, clusterIdSchema).id;
}

/** Later blocks must still fit in the int64 of a record. */
const MAX_BLOCK_END = 2n ** 62n;
const producerIdBlockSchema = z.object({
  block_end: z.string().refine((text) => /^\d{1,19}$/.test(text) && BigInt(text) <= MAX_BLOCK_END),
});

/** Gives the first id that has not been handed out. */
export function decodeProducerIdBlock(path: string, data: Buffer): bigint {
  return data.length === 0 ? 0n : BigInt(decodeJson(path, data, producerIdBlockSchema).block_end) + 1n;
}

export function encodeProducerIdBlock(brokerId: number, start: bigint, length: number): Buffer {
  const last = start + BigInt(length) - 1n;
  return encodeJson({ version: 1, broker: brokerId, block_start: String(start), block_end: String(last) });
}
