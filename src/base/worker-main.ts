// The entry point of each thread of the worker pool, which gives it one job at a time.
import { parentPort } from "node:worker_threads";
import type { Job, Order, Outcome } from "./workers.ts";

const modules = new Map<string, Record<string, Job<unknown, unknown> | undefined>>();

async function perform({ module, name, input }: Order): Promise<Outcome> {
  try {
    if (!modules.has(module)) modules.set(module, await import(module));
    const job = modules.get(module)?.[name];
    if (!job) throw new Error(`${module} exports no job named ${name}`);
    return { output: job.run(input) };
  } catch (error) {
    return { error, properties: { ...Object(error) } };
  }
}

parentPort?.on("message", async (order: Order) => parentPort?.postMessage(await perform(order)));
