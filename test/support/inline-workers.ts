import type { Workers } from "../../src/base/workers.ts";

/** Runs each job on the caller's thread, for a simulation, which must repeat exactly. */
export const inlineWorkers: Workers = { run: async (job, input) => job.run(input) };
