import { setTimeout } from "node:timers/promises";

/** Polls until the check returns something truthy. A check that throws counts as "not yet". */
export async function waitFor<T>(what: string, check: () => T | Promise<T>, timeoutMs = 15_000) {
  const deadlineMs = performance.now() + timeoutMs;
  let cause: unknown;
  do {
    try {
      const value = await check();
      if (value) return value as NonNullable<T>;
    } catch (error) {
      cause = error;
    }
    await setTimeout(20);
  } while (performance.now() < deadlineMs);
  throw new Error(`Waited ${timeoutMs} ms for ${what}`, { cause });
}
