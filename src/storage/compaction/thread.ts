import { once } from "node:events";
import { Worker } from "node:worker_threads";
import type { Compactor, PassPlan } from "./compactor.ts";

export type Step = { readonly plan: PassPlan } | { readonly baseOffsets: readonly bigint[] };

/** After a call has failed, it is good only for `stop`. */
export function startCompactorThread(): Compactor {
  const worker = startWorker();
  const ending = new AbortController();
  worker.on("error", (error) => ending.abort(error)).on("exit", () => ending.abort());
  const call = async <Result>(step: Step): Promise<Result> => {
    worker.postMessage(step);
    const [result] = await once(worker, "message", { signal: ending.signal }).catch(() => {
      throw ending.signal.reason;
    });
    return result;
  };
  return {
    mapKeys: (plan) => call({ plan }),
    rewrite: (baseOffsets) => call({ baseOffsets }),
    stop: async () => void (await worker.terminate()),
  };
}

/** A thread does not inherit the loader that runs the project from its source. */
function startWorker(): Worker {
  if (import.meta.url.endsWith(".js")) return new Worker(new URL("./worker.js", import.meta.url), { execArgv: [] });
  const [loader, entry] = [import.meta.resolve("tsx/esm/api"), new URL("./worker.ts", import.meta.url)];
  const script = `import(${JSON.stringify(loader)}).then(({ register }) => (register(), import(${JSON.stringify(entry)})))`;
  return new Worker(script, { eval: true, execArgv: [] });
}
