// Every API that a node advertises, at every version, through its socket and its handlers.
import assert from "node:assert/strict";
import { setTimeout } from "node:timers/promises";
import type { Address } from "../../src/base/address.ts";
import type { Random } from "../../src/base/random.ts";
import { type Client, tcpDial } from "../../src/network/client.ts";
import { Connection, NetworkError } from "../../src/network/connection.ts";
import { readResponseHeader, writeRequestHeader } from "../../src/protocol/headers.ts";
import { type Api, commonVersions } from "../../src/protocol/message.ts";
import { Reader } from "../../src/protocol/reader.ts";
import { MAX_STRING_BYTES } from "../../src/protocol/schema.ts";
import { Writer } from "../../src/protocol/writer.ts";
import { apis } from "../protocol/definitions.ts";
import type { Subject, Trial } from "./fuzz.ts";
import { mutateBytes, oneIn, pick } from "./mutate.ts";
import { Values } from "./values.ts";

/** These wait for as long as the request says, or for other members. Any other must be answered. */
const MAY_WAIT = ["Produce", "Fetch", "JoinGroup", "SyncGroup", "DeleteRecords"];
const PATIENCE_MS = 15;
const REPLY_TIMEOUT_MS = 20_000;

export interface Callee {
  readonly address: Address;
  /** Throws if a node has failed. */
  check(): void;
  /** Judges what the requests have stored, and stops the nodes either way. */
  close(): Promise<void>;
}

export class Caller implements Subject {
  readonly values = new Values();
  readonly #callee: Callee;
  #served: { api: Api; version: number }[][] = [];
  #connection: Connection | undefined;

  constructor(callee: Callee) {
    this.#callee = callee;
  }

  /** Takes the APIs that the node advertises, and lets `prepare` give it some state. */
  async begin(leftOut: string[], prepare: (client: Client, values: Values) => Promise<void>) {
    const client = tcpDial("fuzz")(this.#callee.address);
    const offered = await client.versions();
    this.#served = apis
      .filter(({ key, name }) => offered.has(key) && !leftOut.includes(name))
      .map((api) => {
        const { min, max } = commonVersions(offered.get(api.key), api.versions);
        return Array.from({ length: max - min + 1 }, (_, at) => ({ api, version: min + at }));
      });
    await prepare(client, this.values).finally(() => client.close());
    return this;
  }

  next(random: Random): Trial {
    const { api, version } = pick(random, pick(random, this.#served));
    const writer = new Writer();
    const clientId = oneIn(random, 30) ? "x".repeat(MAX_STRING_BYTES) : "fuzz";
    writeRequestHeader(writer, api, { apiVersion: version, correlationId: 1, clientId });
    const { request } = api;
    const value = this.values.of(
      random,
      request.shape,
      version,
      request.isFlexible(version),
      pick(random, [4, 12, 50]),
    );
    const body = request.encode(value, version);
    const input = Buffer.concat([writer.finish(), oneIn(random, 5) ? mutateBytes(random, body) : body]);
    return { what: `${api.name} v${version}`, input, run: () => this.#send(api, version, input) };
  }

  close() {
    this.#connection?.close();
    return this.#callee.close();
  }

  async #send(api: Api, version: number, frame: Buffer) {
    if (!this.#connection?.isOpen) this.#connection = new Connection(this.#callee.address);
    const connection = this.#connection;
    const replied = connection.exchange(frame, REPLY_TIMEOUT_MS).catch((error: NetworkError) => error);
    const reply = await Promise.race(MAY_WAIT.includes(api.name) ? [replied, setTimeout(PATIENCE_MS)] : [replied]);
    this.#callee.check();
    if (reply === undefined) return connection.close();
    if (reply instanceof NetworkError) throw /no reply within/.test(reply.message) ? new Error(reply.message) : reply;
    const reader = new Reader(reply);
    assert.equal(readResponseHeader(reader, api, version), 1);
    const response = api.response.decode(reply.subarray(reader.position), version);
    checkStrings(response);
    this.values.learn(response);
    // A quota that an earlier request has set holds back the connection's next request. Version 0 does not say so.
    const mayBeSilent = version === 0 && (api.name === "Produce" || api.name === "Fetch");
    if (response["throttleTimeMs"] || mayBeSilent) connection.close();
  }
}

export function checkStrings(value: unknown, name = "") {
  if (typeof value === "string")
    assert.ok(Buffer.byteLength(value) <= MAX_STRING_BYTES, `Kafka cannot read this ${name}`);
  if (typeof value !== "object" || value === null || Buffer.isBuffer(value)) return;
  for (const [key, member] of Object.entries(value)) checkStrings(member, `${name}.${key}`);
}
