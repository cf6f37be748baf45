// Runs one target on the inputs of one seed, and judges each: no crash, no hang, and no allocation out of proportion.
import type { Random } from "../../src/base/random.ts";
import { seededRandom } from "../../src/base/random.ts";
import { measure } from "./meter.ts";
import type { Watchdog } from "./watchdog.ts";

/** An input may cost this much, and this much more for each of its bytes. Deflate expands a thousandfold at most. */
const FREE_BYTES = 24 * 1024 * 1024;
const BYTES_PER_INPUT_BYTE = 1_000;
/** Hundreds of times what an input takes. */
const MAX_CPU_MS = 1_500;
/** No seed has this many inputs, so no two share a stream of random numbers. */
const STREAMS_PER_SEED = 100_000;

export interface Trial {
  /** What kind of input this is, for the report. */
  readonly what: string;
  readonly input: Buffer | string;
  /** Throws the parser's refusal, or anything else if it has a bug. It may be called twice. */
  run(): unknown;
}

export interface Subject {
  next(random: Random): Trial | Promise<Trial>;
  /** May throw, for a fault that shows only at the end. */
  close?(): unknown;
}

export interface Target {
  readonly name: string;
  readonly inputsPerSeed: number;
  isRefusal(error: unknown): boolean;
  open(): Subject | Promise<Subject>;
}

export function instanceOf(...classes: (new (...args: never[]) => Error)[]) {
  return (error: unknown) => classes.some((each) => error instanceof each);
}

export async function fuzz(target: Target, seed: number, watchdog: Watchdog, inputCount = target.inputsPerSeed) {
  const replay = `Replay it with: PONTOON_SEEDS=${seed} npm run fuzz -- ${target.name}`;
  const counts = { accepted: 0, refused: 0 };
  let where = "as it began";
  const reach = (place: string) => {
    where = place;
    watchdog.expectProgress(`The fuzzer of ${target.name} hangs ${where}. ${replay}`);
  };
  try {
    reach(where);
    const subject = await target.open();
    try {
      for (let index = 0; index < inputCount; index++) {
        const trial = await subject.next(seededRandom(seed * STREAMS_PER_SEED + index));
        reach(`on input ${index} (${trial.what}: ${excerptOf(trial.input)})`);
        counts[await judge(target, trial)]++;
      }
    } catch (error) {
      await Promise.resolve(subject.close?.()).catch(() => {});
      throw error;
    }
    reach("as it ended");
    await subject.close?.();
  } catch (cause) {
    throw new Error(`The fuzzer of ${target.name} failed ${where}. ${replay}`, { cause });
  }
  return counts;
}

async function judge(target: Target, { input, run }: Trial) {
  const maxBytes = FREE_BYTES + BYTES_PER_INPUT_BYTE * Math.min(input.length, 100_000);
  for (let isRepeat = false; ; isRepeat = true) {
    const { error, allocatedBytes, cpuMs } = await measure(run);
    if (error !== undefined && !target.isRefusal(error)) throw error;
    if (allocatedBytes <= maxBytes && cpuMs <= MAX_CPU_MS) return error === undefined ? "accepted" : "refused";
    // The first time may have paid for loading a library.
    if (isRepeat) throw new Error(`${input.length} bytes of input allocated ${allocatedBytes} bytes in ${cpuMs} ms.`);
  }
}

function excerptOf(input: Buffer | string) {
  const shown = typeof input === "string" ? JSON.stringify(input.slice(0, 100)) : input.toString("hex", 0, 100);
  return input.length > 100 ? `${shown}..., ${input.length} in all` : shown;
}
