// `npm run fuzz [-- TARGET...]`. It goes on past a failure, so that one long run finds them all.
import { inspect } from "node:util";
import { seedRange } from "../support/simulation/simulation.ts";
import { fuzz } from "./fuzz.ts";
import { HANG_TIMEOUT_MS, TARGETS, TARGETS_ON_KAFKA } from "./targets.ts";
import { Watchdog } from "./watchdog.ts";

const [firstSeed, lastSeed] = seedRange("1-30");
const names = process.argv.slice(2);
const targets = [...TARGETS, ...TARGETS_ON_KAFKA];
const known = targets.map(({ name }) => name);
const unknown = names.find((name) => !known.includes(name));
if (unknown !== undefined) {
  console.error(`There is no target ${unknown}. Name some of: ${known.join(", ")}.`);
  process.exit(2);
}

const watchdog = new Watchdog(HANG_TIMEOUT_MS);
for (const target of targets.filter(({ name }) => names.length === 0 || names.includes(name))) {
  const totals = { target: target.name, accepted: 0, refused: 0, failedSeeds: 0 };
  const startMs = performance.now();
  for (let seed = firstSeed; seed <= lastSeed; seed++) {
    try {
      const { accepted, refused } = await fuzz(target, seed, watchdog);
      totals.accepted += accepted;
      totals.refused += refused;
    } catch (error) {
      totals.failedSeeds++;
      process.exitCode = 1;
      console.error(
        `${error.message}\n${inspect(error.cause, { depth: 1, maxStringLength: 200, maxArrayLength: 10 })}`,
      );
    }
  }
  console.log(JSON.stringify({ ...totals, ms: Math.round(performance.now() - startMs) }));
}
await watchdog.close();
