// `npm run simulate`. It goes on past a failure, so that one long run finds them all.
import { stateOf } from "../../migration/mirror/state.ts";
import { seedRange } from "../support/simulation/simulation.ts";
import { simulate } from "./simulate.ts";

const [firstSeed, lastSeed] = seedRange("1-1000");
const totals = { seeds: 0, failed: 0, finalized: 0, rolledBack: 0, simulatedSeconds: 0 };
let seed = firstSeed;

function report(error: unknown) {
  totals.failed++;
  process.exitCode = 1;
  console.error(error);
}

process.on("unhandledRejection", (cause) => report(new Error(`Seed ${seed} left a rejection unhandled.`, { cause })));

for (; seed <= lastSeed; seed++) {
  try {
    const { invariants, timeline } = await simulate(seed);
    totals[stateOf(invariants.image).stage === "finalized" ? "finalized" : "rolledBack"]++;
    totals.simulatedSeconds += Math.round(timeline.nowMs / 1000);
  } catch (error) {
    report(error);
  }
  if (++totals.seeds % 100 === 0 || seed === lastSeed) console.log(JSON.stringify(totals));
}
