import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";
import { JavaProgram } from "../../migration/rehearsal/java-program.ts";
import { LEGACY_VERSION, STOCK_VERSION } from "../../migration/rehearsal/release.ts";
import { seededRandom } from "../../src/base/random.ts";
import { ErrorCode } from "../../src/protocol/error-codes.ts";
import { includesVersion, Message, type VersionRange } from "../../src/protocol/message.ts";
import { Field, type FieldSpec, type Shape } from "../../src/protocol/schema.ts";
import { describeWithKafka } from "../support/kafka.ts";
import { definitions, FIRST_PONTOON_TAG, fieldsAt, onlyAt, randomValue, shapeIn, versionsOf } from "./definitions.ts";

const SAMPLES_PER_VERSION = 12;

type Defaults = Record<string, { value: unknown; isRecords: boolean; inside: Defaults | null }>;
type Description = { key: number; versions: VersionRange; defaults: Defaults };
type Readings = { readings: { json: string; rewritten: string }[]; nullable: Record<string, boolean> };

describeWithKafka("the codecs, against Apache's classes", (kafka) => {
  let judges: { release: string; program: JavaProgram }[];
  before(async () => {
    const source = fileURLToPath(new URL("ApacheCodecs.java", import.meta.url));
    const start = async (release: string) => ({
      release,
      program: await JavaProgram.start(kafka.workspace, release, source),
    });
    judges = await Promise.all([LEGACY_VERSION, STOCK_VERSION].map(start));
  });

  it("gives each error Kafka's code", async () => {
    for (const { program } of judges) {
      const codes = await program.call<Record<string, number>>("errorCodes");
      assert.deepEqual(ErrorCode, Object.fromEntries(Object.keys(ErrorCode).map((name) => [name, codes[name]])));
    }
  });

  for (const [message, key] of definitions) {
    it(`agrees on ${message.name} at every version`, async () => {
      const unjudged = new Set(versionsOf(message));
      for (const { release, program } of judges) {
        const apache = await program.call<Description | null>("describe", { name: message.name });
        const versions = versionsOf(message).filter((version) => apache && includesVersion(apache.versions, version));
        if (versions.length === 0) continue;
        if (key !== undefined) assert.equal(key, apache.key, `the key in ${release}`);
        assertSameDefaults(message.shape, apache.defaults, `${release} ${message.name}`);
        for (const version of versions) {
          await assertSameCodec(program, message, version, `${release} ${message.name} v${version}`);
          unjudged.delete(version);
        }
      }
      assert.deepEqual([...unjudged], [], "versions that neither release has");
    });
  }
});

async function assertSameCodec(program: JavaProgram, message: Message, version: number, where: string) {
  const { name, shape } = message;
  const random = seededRandom(version);
  const values = Array.from({ length: SAMPLES_PER_VERSION }, (_, i) => randomValue(shape, version, random, i === 0));
  const samples = values.map((value) => message.encode(value, version).toString("base64"));
  const { readings, nullable } = await program.call<Readings>("read", { name, version, samples }).catch((error) => {
    assert.fail(`${where}: Apache cannot read our bytes: ${error}`);
  });
  assertSameNullability(shape, version, nullable, where);
  for (const [index, { json, rewritten }] of readings.entries()) {
    assertSameFields(shape, version, values[index], parseJson(name, json), `${where} sample ${index}`);
    // Apache's JSON has no unknown tags, so this is also what shows that Pontoon's own survive.
    assert.equal(rewritten, samples[index], `${where} sample ${index}: the bytes that Apache writes`);
    assert.deepEqual(onlyAt(shape, version, message.decode(Buffer.from(rewritten, "base64"), version)), values[index]);
  }
}

/** Where Kafka has renamed a field, we use its newer name. */
function parseJson(messageName: string, json: string) {
  return JSON.parse(
    messageName === "VoteRequest" ? json.replace(/"candidate(Epoch|Id|DirectoryId)":/g, '"replica$1":') : json,
  );
}

function isPontoons(spec: FieldSpec) {
  return (spec.tag ?? 0) >= FIRST_PONTOON_TAG;
}

/** A value as Apache's JSON has it, once numbers are written as text. */
function asJson(value: unknown): unknown {
  if (Buffer.isBuffer(value)) return value.toString("base64");
  if (Array.isArray(value)) return value.map(asJson);
  return typeof value === "number" || typeof value === "bigint" ? String(value) : value;
}

/** What our codec gives for a field that was not sent. */
function defaultOf(spec: FieldSpec) {
  const lacking = new Message({ name: "Probe", versions: { min: 0, max: 0 } }, { field: new Field(spec).since(1) });
  return lacking.decode(Buffer.alloc(0), 0).field;
}

function assertSameFields(shape: Shape, version: number, ours, theirs, where: string) {
  const unmatched = new Set(Object.keys(theirs));
  for (const [name, spec] of fieldsAt(shape, version).filter(([, spec]) => !isPontoons(spec))) {
    const path = `${where}.${name}`;
    const inner = shapeIn(spec.type);
    if (unmatched.delete(`${name}SizeInBytes`)) {
      assert.equal(theirs[`${name}SizeInBytes`], String(ours[name]?.length ?? 0), path);
    } else if (!unmatched.delete(name)) {
      assert.ok(spec.tag !== undefined, `${path} is not among Apache's ${Object.keys(theirs)}`);
      const unsent = inner ? onlyAt(inner, version, defaultOf(spec)) : defaultOf(spec);
      assert.deepEqual(ours[name], unsent, `${path} was sent, but Apache did not see it`);
    } else if (inner && ours[name] !== null) {
      const [ourItems, theirItems] = [ours[name], theirs[name]].map((value) => [value].flat());
      assert.equal(theirItems.length, ourItems.length, path);
      for (const [i, item] of ourItems.entries())
        assertSameFields(inner, version, item, theirItems[i], `${path}[${i}]`);
    } else if (spec.type.kind === "float64") {
      assert.equal(Number(theirs[name]), ours[name], path);
    } else {
      assert.deepEqual(theirs[name], asJson(ours[name]), path);
    }
  }
  assert.deepEqual([...unmatched], [], `${where} lacks fields that Apache has`);
}

function assertSameDefaults(shape: Shape, theirs: Defaults, where: string) {
  // A field of a version that this release lacks is judged by the other release.
  for (const [name, { spec }] of Object.entries(shape).filter(([name]) => name in theirs)) {
    const { value, isRecords, inside } = theirs[name];
    const inner = shapeIn(spec.type);
    if (inner) assertSameDefaults(inner, inside, `${where}.${name}`);
    // Apache leaves records unset, where we default to none.
    if (isRecords || spec.type.kind === "struct") continue;
    const expected = spec.type.kind === "float64" ? String(Number(value)) : value;
    const ours = asJson(defaultOf(spec));
    assert.deepEqual(
      ours,
      expected,
      `${where}.${name} defaults to ${JSON.stringify(ours)}, not ${JSON.stringify(value)}`,
    );
  }
}

function assertSameNullability(shape: Shape, version: number, theirs: Record<string, boolean>, where: string, at = "") {
  for (const [name, spec] of fieldsAt(shape, version)) {
    const path = `${at}.${name.toLowerCase()}`;
    // The schema of a struct does not say. Reading what was written shows it.
    if (path in theirs && spec.type.kind !== "struct")
      assert.equal(version >= spec.nullableSince, theirs[path], `whether ${where}${path} is nullable`);
    const inner = shapeIn(spec.type);
    if (inner) assertSameNullability(inner, version, theirs, where, path);
  }
}
