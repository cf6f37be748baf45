// Carries out a script's steps on one cluster, and notes what each gave, without what differs between any two clusters.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { LOOPBACK } from "../../../migration/rehearsal/ports.ts";
import type { Workspace } from "../../../migration/rehearsal/workspace.ts";
import { ZERO_UUID } from "../../../src/base/uuid.ts";
import { type Client, tcpDial } from "../../../src/network/client.ts";
import { errorNameOf } from "../../../src/protocol/error-codes.ts";
import { IncrementalAlterConfigs } from "../../../src/protocol/messages/alter-configs.ts";
import { CreateTopics } from "../../../src/protocol/messages/create-topics.ts";
import { DescribeConfigs, ResourceType } from "../../../src/protocol/messages/describe-configs.ts";
import { Metadata } from "../../../src/protocol/messages/metadata.ts";
import type { RunTool, Tool } from "../../support/apache-tools.ts";
import { waitFor } from "../../support/wait.ts";
import { CONTROLLER_ID, type Subject } from "./clusters.ts";

/** Wording is each product's own, any live broker may be "the controller", and Kafka calls some dynamic keys read-only. */
const IGNORED_FIELDS = [
  "errorMessage",
  "documentation",
  "readOnly",
  "controllerId",
  "port",
  "clusterId",
  "totalBytes",
  "usableBytes",
];
const BARRIER = { resourceType: ResourceType.TOPIC, resourceName: "barrier" };

export class Session {
  readonly transcript = new Map<string, unknown>();
  readonly #subject: Subject;
  readonly #run: RunTool;
  readonly #workspace: Workspace;
  readonly #clients = new Map<number, Client>();
  #barriers = 0;

  constructor(subject: Subject, run: RunTool, workspace: Workspace) {
    this.#subject = subject;
    this.#run = run;
    this.#workspace = workspace;
  }

  note(step: string, result: unknown) {
    let key = step;
    for (let count = 2; this.transcript.has(key); count++) key = `${step} (${count})`;
    this.transcript.set(key, comparable(result));
  }

  /** Without a note. */
  call(api, request, { node = 1, version = undefined } = {}) {
    if (!this.#clients.has(node)) {
      this.#clients.set(node, tcpDial("script")({ host: LOOPBACK, port: this.#subject.ports[node] }));
    }
    return this.#clients.get(node).call(api, { timeoutMs: 30_000, ...request }, { version });
  }

  /** `pick` chooses what to compare of the reply. */
  async send(step: string, api, request, { pick = (reply) => reply, ...options } = {}) {
    const reply = await this.call(api, request, options);
    this.note(`${api.name}: ${step}`, pick(reply));
    return reply;
  }

  /** Runs a line such as `topics --list`. In it, BROKER and CONTROLLER stand for addresses, and FILE holds `json`. */
  async tool(line: string, { json = undefined, edit = (text: string) => text } = {}) {
    const { ports, clusterId } = this.#subject;
    const file = this.#workspace.path(`${clusterId}.json`);
    if (json) writeFileSync(file, JSON.stringify(json));
    const words = {
      BROKER: ["--bootstrap-server", `${LOOPBACK}:${ports[1]}`],
      CONTROLLER: ["--bootstrap-controller", `${LOOPBACK}:${ports[CONTROLLER_ID]}`],
      FILE: [file],
    };
    const [tool, ...args] = line.split(" ").flatMap((word) => words[word] ?? word);
    const { exitCode, stdout, stderr } = await this.#run(tool as Tool, args);
    let text = stdout.replaceAll(clusterId, "CLUSTER").replace(/TopicId: \S+/g, "TopicId: ID");
    text = text.replace(/"\/[^"]*"/g, "DIRECTORY");
    for (const [id, port] of Object.entries(ports)) text = text.replace(new RegExp(`\\b${port}\\b`, "g"), `PORT${id}`);
    const exceptions = [...new Set(`${stdout}${stderr}`.match(/(?<=common\.errors\.)\w+/g))];
    const isRefused = exitCode !== 0 || exceptions.length > 0;
    this.note(`kafka-${line}`, isRefused ? { exitCode, exceptions } : edit(text));
    await this.settle();
  }

  /** For topics that later steps need. */
  async create(...topics) {
    for (const { errorCode, errorMessage } of (await this.call(CreateTopics, { topics })).topics)
      assert.equal(errorCode, 0, errorMessage);
    await this.settle();
  }

  /** Waits until both brokers have applied every change so far. */
  async settle() {
    if (this.#barriers++ === 0) {
      const assignments = [{ partitionIndex: 0, brokerIds: [1] }];
      const topics = [{ name: BARRIER.resourceName, numPartitions: -1, replicationFactor: -1, assignments }];
      await this.call(CreateTopics, { topics });
    }
    const value = String(this.#barriers);
    const configs = [{ name: "flush.messages", value }];
    const { responses } = await this.call(IncrementalAlterConfigs, { resources: [{ ...BARRIER, configs }] });
    assert.equal(responses[0].errorCode, 0);
    const resources = [{ ...BARRIER, configurationKeys: ["flush.messages"] }];
    for (const node of [1, 2]) {
      const read = async () => (await this.call(DescribeConfigs, { resources }, { node })).results[0].configs[0]?.value;
      await waitFor(`broker ${node} to catch up`, async () => (await read()) === value);
    }
  }

  async untilOn(topic: string, index: number, replicas: number[]) {
    await waitFor(`${topic}-${index} to be on ${replicas}`, async () => {
      const { topics } = await this.call(Metadata, { topics: [{ name: topic }] });
      const { replicaNodes, isrNodes } = topics[0].partitions.find(({ partitionIndex }) => partitionIndex === index);
      return String(replicaNodes) === String(replicas) && isrNodes.length === replicas.length;
    });
    await this.settle();
  }

  close() {
    for (const client of this.#clients.values()) client.close();
  }
}

/** Items that carry their own names come in no particular order. */
function comparable(value) {
  if (typeof value === "bigint") return String(value);
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) {
    const items = value.map(comparable);
    return typeof items[0] === "object"
      ? items.sort((a, b) => JSON.stringify(a).localeCompare(JSON.stringify(b)))
      : items;
  }
  const fields = Object.entries(value).filter(([name]) => !IGNORED_FIELDS.includes(name));
  return Object.fromEntries(
    fields.map(([name, field]) => {
      if (/errorCode$/i.test(name)) return [name, errorNameOf(field as number)];
      return [name, name === "topicId" ? field !== ZERO_UUID : comparable(field)];
    }),
  );
}
