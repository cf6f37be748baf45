// Znodes as three releases of Kafka wrote them, ZooKeeper's replies, and the backup file.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { decodeMarker, upgradedBrokersIn } from "../../../migration/mirror/marker.ts";
import { Workspace } from "../../../migration/rehearsal/workspace.ts";
import * as acls from "../../../migration/zookeeper/acl-znodes.ts";
import { decodeRequestedElections, decodeRequestedMoves } from "../../../migration/zookeeper/admin-requests.ts";
import { checkBackup } from "../../../migration/zookeeper/backup.ts";
import { clientAt, decodeCredential, decodeQuota, encodeQuota } from "../../../migration/zookeeper/client-znodes.ts";
import { MalformedZnode } from "../../../migration/zookeeper/json.ts";
import { Passwords } from "../../../migration/zookeeper/passwords.ts";
import { decodeToken, encodeToken } from "../../../migration/zookeeper/token-znodes.ts";
import { ReplyError, readMultiFailure, readMultiRead, readSaslToken } from "../../../migration/zookeeper/wire.ts";
import * as formats from "../../../migration/zookeeper/znodes.ts";
import { OperatorError } from "../../../src/base/errors.ts";
import { Settings } from "../../../src/base/settings.ts";
import { DecodeError } from "../../../src/protocol/reader.ts";
import { MAX_STRING_BYTES } from "../../../src/protocol/schema.ts";
import { fixtureZnodes } from "../../support/znodes.ts";
import { instanceOf, type Target } from "../fuzz.ts";
import { mutateBytes, mutateJson, mutateText, oneIn, pick } from "../mutate.ts";

const passwords = new Passwords(new Settings(new Map([["password.encoder.secret", "secret"]]), "the fuzzer"));

function readConfig(path: string, data: Buffer) {
  for (const [key, text] of formats.decodeConfig(path, data)) {
    if (key.startsWith("SCRAM")) decodeCredential(path, key, text);
    else if (clientAt(path)) encodeQuota(key, decodeQuota(path, key, text));
    else if (key.endsWith("password")) passwords.decrypt("1", text);
  }
}

/** What is read from a znode goes into the log, so it must fit a record's fields. */
const fitsInt64 = (value: bigint) => assert.equal(BigInt.asIntN(64, value), value);
const fitsString = (text: string | null) => assert.ok(Buffer.byteLength(text ?? "") <= MAX_STRING_BYTES);

function readBroker(path: string, data: Buffer) {
  const { rack, endpoints } = formats.decodeBroker(path, data);
  for (const text of [rack, ...endpoints.flatMap(({ name, host }) => [name, host])]) fitsString(text);
}

const READERS: readonly (readonly [RegExp, (path: string, data: Buffer) => unknown])[] = [
  [/^\/brokers\/ids\/./, readBroker],
  [/^\/brokers\/topics\/[^/]+$/, (path, data) => formats.encodeTopic(formats.decodeTopic(path, data))],
  [/\/state$/, formats.decodePartitionState],
  [/^\/config\/changes/, formats.decodeConfigChange],
  [/^\/config\/(topics|brokers)/, readConfig],
  [/^\/config\/(users|clients|ips)/, readConfig],
  [/^\/cluster\/id/, formats.decodeClusterId],
  [/^\/controller$/, formats.decodeController],
  [/^\/controller_epoch/, formats.decodeControllerEpoch],
  [/^\/latest_producer_id_block/, (path, data) => fitsInt64(formats.decodeProducerIdBlock(path, data))],
  [/^\/log_dir_event/, formats.decodeLogDirEvent],
  [/^\/kafka-acl(-extended)?\//, (path, data) => [acls.patternAt(path), acls.encodeAcls(acls.decodeAcls(path, data))]],
  [/^\/kafka-acl-changes/, acls.decodeLiteralAclChange],
  [/^\/kafka-acl-extended-changes/, acls.decodePrefixedAclChange],
  [/^\/delegation_token\/tokens/, (path, data) => encodeToken(decodeToken(path, data))],
  [/^\/admin\/reassign/, (path, data) => [decodeRequestedElections(path, data), decodeRequestedMoves(path, data)]],
  [/^\/pontoon/, (_, data) => [fitsInt64(decodeMarker(data).offset), upgradedBrokersIn(data)]],
];

const MARKER = { logIdentity: "a", raftEpoch: 2, controllerEpoch: 7, offset: "1234", phase: "bridged" };
const VALID = [
  ...(["2.8.2", "3.3.2", "3.9.1"] as const).flatMap(fixtureZnodes).filter(({ data }) => data !== ""),
  ...Object.entries({
    "/pontoon": { ...MARKER, upgradedBrokers: [{ id: 1, endpoints: ["PLAINTEXT://b1:9092"] }] },
    "/admin/reassign_partitions": { version: 1, partitions: [{ topic: "t", partition: 0, replicas: [1, 2] }] },
    "/log_dir_event_notification/log_dir_event_0": { version: 1, broker: 1, event: 1 },
    "/kafka-acl-extended-changes/acl_changes_0": { resourceType: "TOPIC", name: "t", patternType: "PREFIXED" },
  }).map(([path, json]) => ({ path, data: JSON.stringify(json) })),
];

/** One znode, one that is missing, and the end. */
const MULTI_READ = Buffer.from(
  `0000000400000000000000000178${"00".repeat(68)}ffffffff0000000000ffffff9bffffffff01ffffffff`,
  "hex",
);

export const znodes: Target = {
  name: "znodes",
  inputsPerSeed: 1_000,
  isRefusal: instanceOf(MalformedZnode, DecodeError, ReplyError),
  open: () => ({
    next(random) {
      if (oneIn(random, 20)) {
        const input = mutateBytes(random, MULTI_READ);
        const read = pick(random, [readMultiRead, readMultiFailure, readSaslToken]);
        return { what: read.name, input, run: () => read(input) };
      }
      const [pattern, read] = pick(random, READERS);
      const valid = pick(
        random,
        VALID.filter(({ path }) => pattern.test(path)),
      );
      const path = oneIn(random, 10) ? mutateText(random, valid.path) : valid.path;
      const input = mutateJson(random, valid.data);
      return { what: valid.path, input, run: () => read(path, Buffer.from(input)) };
    },
  }),
};

export const backups: Target = {
  name: "backups",
  inputsPerSeed: 100,
  isRefusal: instanceOf(OperatorError),
  open() {
    const workspace = new Workspace();
    const file = workspace.path("backup.jsonl");
    const saved = fixtureZnodes("3.9.1").filter(({ path }) => /^\/c(luster|ontroller)/.test(path));
    const marks = (at: number) => ({ first: at === 0 || undefined, last: at === saved.length - 1 || undefined });
    const lines = saved.map((znode, at) => JSON.stringify({ ...znode, ...marks(at) }));
    return {
      next(random) {
        const at = random.below(lines.length);
        const text = lines.with(at, mutateJson(random, lines[at])).join("\n");
        const input = oneIn(random, 4) ? mutateBytes(random, Buffer.from(text)) : text;
        writeFileSync(file, input);
        return { what: "a backup", input, run: () => checkBackup(file) };
      },
      close: () => workspace.close(),
    };
  },
};
