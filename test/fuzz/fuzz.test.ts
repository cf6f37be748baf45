import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { Reader } from "../../src/protocol/reader.ts";
import { fuzz } from "./fuzz.ts";
import { messages } from "./targets/messages.ts";
import { HANG_TIMEOUT_MS, TARGETS } from "./targets.ts";
import { Watchdog } from "./watchdog.ts";

/** Of one seed's inputs. */
const SHARE = 1 / 5;

describe("the fuzzer", function () {
  this.timeout(HANG_TIMEOUT_MS);
  let watchdog: Watchdog;
  before(() => {
    watchdog = new Watchdog(2 * HANG_TIMEOUT_MS);
  });
  after(() => watchdog?.close());

  for (const target of TARGETS) {
    it(`finds no crash, hang or unchecked allocation in: ${target.name}`, async () => {
      const { accepted, refused } = await fuzz(target, 1, watchdog, target.inputsPerSeed * SHARE);
      assert.ok(accepted > 0 && refused > 0, `${accepted} inputs were accepted, and ${refused} refused`);
    });
  }

  describe("with a planted bug", () => {
    const sound = { skip: Reader.prototype.skip, text: Reader.prototype.text };
    afterEach(() => Object.assign(Reader.prototype, sound));
    const failsWith = (cause: RegExp) =>
      assert.rejects(fuzz(messages, 7, watchdog), (error: Error) => {
        assert.match(error.message, /PONTOON_SEEDS=7 npm run fuzz -- messages$/);
        assert.match(String(error.cause), cause);
        return true;
      });

    it("catches a read past the end, and names the seed", async () => {
      Reader.prototype.skip = function (length) {
        this.position += length;
        return this.position - length;
      };
      await failsWith(/RangeError/);
    });

    it("catches a buffer that is allocated before its length is checked", async () => {
      Reader.prototype.text = function (length) {
        Buffer.allocUnsafe(Math.max(length, 0));
        return sound.text.call(this, length);
      };
      await failsWith(/bytes of input allocated \d{8,} bytes/);
    });

    it("ends a process whose loop never does, with its last words", async () => {
      const program = `
        import { Watchdog } from ${JSON.stringify(new URL("watchdog.ts", import.meta.url).href)};
        const watchdog = new Watchdog(100);
        watchdog.expectProgress("stuck on seed 7");
        for (;;);`;
      const child = spawn(process.execPath, ["--import", "tsx", "--input-type=module", "--eval", program]);
      const [said, [, signal]] = await Promise.all([text(child.stderr), once(child, "exit")]);
      assert.match(said, /stuck on seed 7/);
      assert.equal(signal, "SIGKILL");
    });
  });
});
