import { once } from "node:events";
import { startThread } from "../../base/threads.ts";
import type { Compactor, PassPlan } from "./compactor.ts";

export type Step = { readonly plan: PassPlan } | { readonly baseOffsets: readonly bigint[] };

/** After a call has failed, it is good only for `stop`. */
export function startCompactorThread(): Compactor {
  const worker = startThread(import.meta.url, "worker");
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
