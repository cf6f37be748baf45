// The pieces of ZooKeeper's protocol that node-zookeeper-client lacks or gets wrong. Paths here include the chroot.

import { DecodeError, Reader } from "../../src/protocol/reader.ts";
import { MAX_STRING_BYTES } from "../../src/protocol/schema.ts";
import { Writer } from "../../src/protocol/writer.ts";
import type { Request } from "./library.ts";
import type { Operation, Znode } from "./zookeeper.ts";

export const Opcode = {
  error: -1,
  closeSession: -11,
  create: 1,
  delete: 2,
  getData: 4,
  set: 5,
  getChildren: 8,
  sync: 9,
  ping: 11,
  check: 13,
  multi: 14,
  multiRead: 22,
  setWatches: 101,
  sasl: 102,
  addWatch: 106,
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

export function childrenRequest(path: string, isWatched: boolean): RawRequest {
  return new RawRequest(Opcode.getChildren, (writer) => {
    writeString(writer, path);
    writer.bool(isWatched);
  });
}

export function readChildren(body: Buffer): string[] {
  const reader = new Reader(body);
  const names = new Array<string>(reader.checkCount(reader.int32()));
  for (let at = 0; at < names.length; at++) names[at] = reader.text(reader.int32());
  return names;
}

export function saslRequest(token: Buffer): RawRequest {
  return new RawRequest(Opcode.sasl, (writer) => writeBytes(writer, token));
}

/** From a whole reply, header included. Undefined if the server refuses. */
export function readSaslToken(frame: Buffer): Buffer | undefined {
  const reader = new Reader(frame);
  reader.skip(12); // The request's number, and the zxid.
  return reader.int32() === 0 ? reader.raw(Math.max(reader.int32(), 0)) : undefined;
}

const Permission = { READ: 1, ALL: 31 } as const;
type Acl = readonly [permissions: number, scheme: string, id: string];
/** The scheme `auth` stands for every identity that the session has. */
const CREATOR_ALL: Acl = [Permission.ALL, "auth", ""];
const ACLS = {
  open: [[Permission.ALL, "world", "anyone"]],
  readable: [CREATOR_ALL, [Permission.READ, "world", "anyone"]],
  secret: [CREATOR_ALL],
} satisfies Record<string, Acl[]>;

/** What everyone but its creator may do with a new znode. */
export type Exposure = keyof typeof ACLS;

const CREATE_FLAGS = { persistent: 0, ephemeral: 1, sequential: 2 } as const;

/** The library's would send version 0 as "any version", so that a fresh znode would fence nobody. */
export function multiRequest(
  operations: readonly Operation[],
  rooted: (path: string) => string,
  exposureOf: (path: string) => Exposure,
): RawRequest {
  return new RawRequest(Opcode.multi, (writer) => {
    for (const operation of operations) {
      writeEntryHeader(writer, Opcode[operation.type], false);
      writeString(writer, rooted(operation.path));
      if (operation.type === "create" || operation.type === "set") writeBytes(writer, operation.data);
      if (operation.type === "create") writeAcls(writer, ACLS[exposureOf(operation.path)]);
      writer.int32(operation.type === "create" ? CREATE_FLAGS[operation.mode ?? "persistent"] : operation.version);
    }
    writeEntryHeader(writer, Opcode.error, true);
  });
}

function writeAcls(writer: Writer, acls: readonly Acl[]): void {
  writer.int32(acls.length);
  for (const [permissions, scheme, id] of acls) {
    writer.int32(permissions);
    writeString(writer, scheme);
    writeString(writer, id);
  }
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
  const view = new DataView(body.buffer, body.byteOffset, body.length);
  const znodes: (Znode | undefined)[] = [];
  for (let type = readEntryType(reader); type !== undefined; type = readEntryType(reader)) {
    const code = type === Opcode.error ? reader.int32() : 0;
    if (code !== 0 && code !== Code.NO_NODE) throw new ReplyError(code, znodes.length);
    znodes.push(code === 0 ? readZnode(reader, view) : undefined);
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

const PERSISTENT_RECURSIVE = 1;

export function watchTreeRequest(path: string): RawRequest {
  return new RawRequest(Opcode.addWatch, (writer) => {
    writeString(writer, path);
    writer.int32(PERSISTENT_RECURSIVE);
  });
}

/** The first and the last of what a notification can report. */
const Change = { created: 1, childrenChanged: 4 } as const;

/** The reader stands after a notification's header. */
export function readNotifiedPath(reader: Reader): string {
  const type = reader.int32();
  // The library would throw from the socket's event, and so stop the process.
  if (type < Change.created || type > Change.childrenChanged) throw new DecodeError(`a notification of type ${type}`);
  reader.skip(4); // The session's state.
  return reader.text(Math.max(reader.int32(), 0));
}

/** Watched paths in the protocol's order: for data, for existence, for children. */
type Watches = readonly (readonly string[])[];

export function setWatchesRequests(sinceZxid: bigint, watches: Watches): RawRequest[] {
  const only = (kind: number, paths: string[]): Watches => watches.map((_, index) => (index === kind ? paths : []));
  return watches.flatMap((paths, kind) =>
    Array.from(batchesOf(paths), (batch) => setWatchesRequest(sinceZxid, only(kind, batch))),
  );
}

/** The server fires at once those whose znode has changed since the zxid. */
export function setWatchesRequest(sinceZxid: bigint, watches: Watches): RawRequest {
  return new RawRequest(Opcode.setWatches, (writer) => {
    writer.int64(sinceZxid);
    for (const paths of watches) {
      writer.int32(paths.length);
      for (const path of paths) writeString(writer, path);
    }
  });
}

const MAX_BYTES_PER_CHARACTER = 3;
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

export function writeString(writer: Writer, text: string): void {
  // A length that fits in two bytes lets the writer put the text in place, with no buffer in between.
  if (text.length * MAX_BYTES_PER_CHARACTER > MAX_STRING_BYTES) {
    writeBytes(writer, Buffer.from(text));
  } else {
    writer.int16(0);
    writer.string(text, false);
  }
}

export function writeBytes(writer: Writer, bytes: Buffer | undefined): void {
  writer.int32(bytes?.length ?? -1);
  if (bytes) writer.raw(bytes);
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

/** Where a znode's stat has each field that is used. */
const Stat = { czxid: 0, mzxid: 8, ctime: 16, mtime: 24, version: 32, ephemeralOwner: 44, numChildren: 56 } as const;
const STAT_BYTES = 68;

/** The view is of the reader's bytes. It reads a 64-bit number ten times as fast. */
function readZnode(reader: Reader, view: DataView): Znode {
  const data = reader.raw(Math.max(reader.int32(), 0));
  const stat = reader.skip(STAT_BYTES);
  const sessionId = view.getBigInt64(stat + Stat.ephemeralOwner);
  return {
    data,
    version: view.getInt32(stat + Stat.version),
    createdZxid: view.getBigInt64(stat + Stat.czxid),
    modifiedZxid: view.getBigInt64(stat + Stat.mzxid),
    createdMs: timeAt(view, stat + Stat.ctime),
    modifiedMs: timeAt(view, stat + Stat.mtime),
    ephemeral: sessionId !== 0n,
    sessionId,
    childCount: view.getInt32(stat + Stat.numChildren),
  };
}

function timeAt(view: DataView, position: number): number {
  return view.getInt32(position) * 2 ** 32 + view.getUint32(position + 4);
}
