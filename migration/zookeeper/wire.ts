// The pieces of ZooKeeper's protocol that node-zookeeper-client lacks or gets wrong. Paths here include the chroot.

import { Reader } from "../../src/protocol/reader.ts";
import { Writer } from "../../src/protocol/writer.ts";
import type { Request } from "./library.ts";
import type { Znode } from "./zookeeper.ts";

export const Opcode = {
  error: -1,
  closeSession: -11,
  getData: 4,
  sync: 9,
  ping: 11,
  multi: 14,
  multiRead: 22,
  setWatches: 101,
  sasl: 102,
} as const;

export const Xid = { notification: -1, ping: -2 } as const;

export const Code = {
  CONNECTION_LOSS: -4,
  UNIMPLEMENTED: -6,
  OPERATION_TIMEOUT: -7,
  BAD_ARGUMENTS: -8,
  NO_NODE: -101,
  NO_AUTH: -102,
  BAD_VERSION: -103,
  NO_CHILDREN_FOR_EPHEMERALS: -108,
  NODE_EXISTS: -110,
  NOT_EMPTY: -111,
  SESSION_EXPIRED: -112,
  AUTH_FAILED: -115,
  SESSION_MOVED: -118,
  REQUEST_TIMEOUT: -122,
  AUTHENTICATION_REQUIRED: -124,
  QUOTA_EXCEEDED: -125,
  THROTTLED: -127,
} as const;

/** The server's refusal. It stands in for the library's own exception, which throws on a code it does not know. */
export class ReplyError extends Error {
  readonly code: number;
  /** In a multi or a multi-read, the entry at fault. */
  readonly index: number | undefined;

  constructor(code: number, index?: number) {
    super(Object.entries(Code).find(([, known]) => known === code)?.[0] ?? `error ${code}`);
    this.code = code;
    this.index = index;
  }

  /** The library calls this. */
  getCode(): number {
    return this.code;
  }
}

/** A request that is encoded here, and whose reply is handed over undecoded. */
export class RawRequest implements Request {
  readonly header: { readonly type: number; xid: number };
  readonly #writeBody: ((writer: Writer) => void) | undefined;

  constructor(type: number, writeBody?: (writer: Writer) => void) {
    this.header = { type, xid: type === Opcode.ping ? Xid.ping : 0 };
    this.#writeBody = writeBody;
  }

  toBuffer(): Buffer {
    const writer = new Writer();
    writer.reserve(4);
    writer.int32(this.header.xid);
    writer.int32(this.header.type);
    this.#writeBody?.(writer);
    const bytes = writer.finish();
    bytes.writeInt32BE(bytes.length - 4);
    return bytes;
  }
}

export function syncRequest(): RawRequest {
  return new RawRequest(Opcode.sync, (writer) => writeString(writer, "/"));
}

export function saslRequest(token: Buffer): RawRequest {
  return new RawRequest(Opcode.sasl, (writer) => {
    writer.int32(token.length);
    writer.raw(token);
  });
}

/** From a whole reply, header included. Undefined if the server refuses. */
export function readSaslToken(frame: Buffer): Buffer | undefined {
  const reader = new Reader(frame);
  reader.skip(12); // The request's number, and the zxid.
  return reader.int32() === 0 ? reader.raw(Math.max(reader.int32(), 0)) : undefined;
}

export function multiReadRequest(paths: readonly string[]): RawRequest {
  return new RawRequest(Opcode.multiRead, (writer) => {
    for (const path of paths) {
      writeEntryHeader(writer, Opcode.getData, false);
      writeString(writer, path);
      writer.bool(false);
    }
    writeEntryHeader(writer, Opcode.error, true);
  });
}

export function readMultiRead(body: Buffer): (Znode | undefined)[] {
  const reader = new Reader(body);
  const znodes: (Znode | undefined)[] = [];
  for (let type = readEntryType(reader); type !== undefined; type = readEntryType(reader)) {
    const code = type === Opcode.error ? reader.int32() : 0;
    if (code !== 0 && code !== Code.NO_NODE) throw new ReplyError(code, znodes.length);
    znodes.push(code === 0 ? readZnode(reader) : undefined);
  }
  return znodes;
}

/** Every entry of a failed multi is an error, and those before the one at fault have the code 0. */
export function readMultiFailure(body: Buffer): ReplyError | undefined {
  const reader = new Reader(body);
  for (let index = 0; readEntryType(reader) === Opcode.error; index++) {
    const code = reader.int32();
    if (code !== 0) return new ReplyError(code, index);
  }
  return undefined;
}

/** Watched paths in the protocol's order: for data, for existence, for children. */
export type Watches = readonly [string[], string[], string[]];

export function setWatchesRequests(sinceZxid: bigint, watches: Watches): RawRequest[] {
  return watches.flatMap((paths, kind) =>
    [...batchesOf(paths)].map(
      (batch) =>
        new RawRequest(Opcode.setWatches, (writer) => {
          writer.int64(sinceZxid);
          for (const list of watches.map((_, index) => (index === kind ? batch : []))) {
            writer.int32(list.length);
            for (const path of list) writeString(writer, path);
          }
        }),
    ),
  );
}

const MAX_BATCH_PATHS = 500;
/** At three bytes a character, and with a chroot on each path, a batch is still far from the server's 1 MiB. */
const MAX_BATCH_CHARACTERS = 128 * 1024;

/** Cuts paths into runs that each fit in one request. */
export function* batchesOf(paths: readonly string[]): Generator<string[]> {
  let batch: string[] = [];
  let characters = 0;
  for (const path of paths) {
    batch.push(path);
    characters += path.length;
    if (batch.length < MAX_BATCH_PATHS && characters < MAX_BATCH_CHARACTERS) continue;
    yield batch;
    batch = [];
    characters = 0;
  }
  if (batch.length > 0) yield batch;
}

function writeString(writer: Writer, text: string): void {
  const bytes = Buffer.from(text);
  writer.int32(bytes.length);
  writer.raw(bytes);
}

function writeEntryHeader(writer: Writer, type: number, isEnd: boolean): void {
  writer.int32(type);
  writer.bool(isEnd);
  writer.int32(-1);
}

/** Undefined after the last entry. */
function readEntryType(reader: Reader): number | undefined {
  const type = reader.int32();
  const isEnd = reader.bool();
  reader.skip(4);
  return isEnd ? undefined : type;
}

function readZnode(reader: Reader): Znode {
  const data = reader.raw(Math.max(reader.int32(), 0));
  const createdZxid = reader.int64();
  const modifiedZxid = reader.int64();
  const createdMs = Number(reader.int64());
  const modifiedMs = Number(reader.int64());
  const version = reader.int32();
  reader.skip(8); // The versions of the children and of the ACL.
  const sessionId = reader.int64();
  const ephemeral = sessionId !== 0n;
  reader.skip(4); // The data's length, again.
  const childCount = reader.int32();
  reader.skip(8); // The zxid of the last change to the children.
  return { data, version, createdZxid, modifiedZxid, createdMs, modifiedMs, ephemeral, sessionId, childCount };
}
