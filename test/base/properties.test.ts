import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { JavaProgram } from "../../migration/rehearsal/java-program.ts";
import { Workspace } from "../../migration/rehearsal/workspace.ts";
import { packagePath } from "../../src/base/package.ts";
import { formatProperties, readProperties } from "../../src/base/properties.ts";
import { seededRandom } from "../../src/base/random.ts";
import { describeWithKafka } from "../support/kafka.ts";

function read(workspace: Workspace, bytes: Buffer) {
  writeFileSync(workspace.path("file"), bytes);
  return Object.fromEntries(readProperties(workspace.path("file")));
}

describeWithKafka("properties files, against Java's Properties", (kafka) => {
  let java: JavaProgram;
  before(async () => {
    java = await JavaProgram.start(kafka.workspace, "3.9.1", packagePath("test/base/JavaProperties.java"));
  });
  const load = (bytes: Buffer) => java.call("load", { bytes: bytes.toString("base64") });

  function randomTexts(seed: number, pieces: string[]) {
    const random = seededRandom(seed);
    return (most: number) =>
      Array.from({ length: random.below(most) }, () => pieces[random.below(pieces.length)]).join("");
  }

  function randomEntries(seed: number) {
    const text = randomTexts(seed, [...'ab=: #!\\\n\r\t\f\0"u0é\u00a0語🛶']);
    // Values are trimmed on reading, so they get firm ends.
    return Object.fromEntries(Array.from({ length: 5 }, (_, index) => [`${text(5)}${index}`, `<${text(30)}>`]));
  }

  const files = {
    "every separator": "a=1\nb:2\nc 3\nd\t=  4\ne = = 5\nf\n=7\n",
    "comments and blank lines": "# a=1\n  ! b=2\n\n \t\nc=3 # not a comment\n# ends in a backslash \\\nd=4",
    "every line ending": "a=1\r\nb=2\rc=3\nd=4",
    "a JAAS line continued over several": 'jaas=Module required \\\n   user="a" \\\r\n\tpassword="#b\\\\";\nnext=1',
    "an escaped backslash before the line ends": "dir=C:\\\\kafka\\\\\nnext=1\nlast=\\",
    escapes: "a\\ b\\=c=\\u00e9\\t\\x\\:\\n.\nwindows=C:\\new\\table",
    "a repeated key": "a=1\na=2",
    "UTF-8, which Java takes as Latin-1": "rack=zürich\nname=voilà",
  };
  for (const [what, text] of Object.entries(files)) {
    it(`reads ${what}`, async () => {
      assert.deepEqual(read(kafka.workspace, Buffer.from(text)), await load(Buffer.from(text)));
    });
  }

  it("reads any jumble of syntax", async () => {
    const pieces = ["a", "b", "=", ":", " ", "\t", "\f", "#", "!", "\\", "\\\n", "\n", "\r", "\r\n", "\\\\u0041", "à"];
    for (let seed = 0; seed < 500; seed++) {
      const text = `${randomTexts(seed, pieces)(25)}\nend=1`;
      // The parsers differ on a line that is only a backslash: ours begins an entry there, and Java's does not.
      if (/(^|[\r\n])[ \t\f]*\\[\r\n]/.test(text)) continue;
      const bytes = Buffer.from(text);
      assert.deepEqual(read(kafka.workspace, bytes), await load(bytes), `seed ${seed}: ${JSON.stringify(text)}`);
    }
  });

  it("reads what Java writes", async () => {
    for (let seed = 0; seed < 100; seed++) {
      const stored = await java.call<string>("store", randomEntries(seed));
      assert.deepEqual(read(kafka.workspace, Buffer.from(stored, "base64")), randomEntries(seed));
    }
  });

  it("writes one line an entry, which Java reads back", async () => {
    for (let seed = 0; seed < 100; seed++) {
      const text = formatProperties(Object.entries(randomEntries(seed)));
      assert.deepEqual(await load(Buffer.from(text, "latin1")), randomEntries(seed));
      assert.equal(text.split("\n").length, 6, text);
    }
  });
});

describe("reading a properties file", () => {
  it("drops a byte-order mark", () =>
    Workspace.use({}, async (workspace) => assert.deepEqual(read(workspace, Buffer.from("\ufeffa=1")), { a: "1" })));

  it("drops the mark also where an editor has put Latin-1 after it", () =>
    Workspace.use({}, async (workspace) => {
      const bytes = Buffer.concat([Buffer.from("\ufeff"), Buffer.from("rack=zürich", "latin1")]);
      assert.deepEqual(read(workspace, bytes), { rack: "zürich" });
    }));

  it("names the line of an escape that Java would refuse, and takes those that it would not", () =>
    Workspace.use({}, async (workspace) => {
      const fine = "# C:\\users\r\na=C:\\\\users\r\nb=\\\r\n  \\u00e9\r\n";
      assert.deepEqual(read(workspace, Buffer.from(fine)), { a: "C:\\users", b: "é" });
      assert.throws(() => read(workspace, Buffer.from(`${fine}c=C:\\users`)), {
        message: /^Line 5 of .* has a \\u without/,
      });
    }));

  it("refuses UTF-16, a missing file and a folder, naming each", () =>
    Workspace.use({}, async (workspace) => {
      const refusal = (message: RegExp) => ({ name: "OperatorError", message });
      assert.throws(() => read(workspace, Buffer.from("a=1", "utf16le")), refusal(/file is UTF-16/));
      assert.throws(() => readProperties(workspace.path("absent")), refusal(/absent: there is no such file/));
      assert.throws(() => readProperties(workspace.path("logs")), refusal(/Cannot read .*logs/));
    }));
});
