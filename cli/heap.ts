import { setFlagsFromString } from "node:v8";
import type { Settings } from "../src/base/settings.ts";

/** V8 would let the heap reach four times what is live before it collects again. */
const CONTROLLER_HEAP_GROWTH_PERCENT = 100;

/** A controller's heap is mostly its image, which lasts, so collecting sooner saves much memory for little time. */
export function sizeHeapFor(settings: Settings): void {
  if (settings.optional("process.roles")?.trim() !== "controller") return;
  setFlagsFromString(`--heap-growing-percent=${CONTROLLER_HEAP_GROWTH_PERCENT}`);
  // An import would teach V8 to put unpacked partitions straight among the old objects, which only a full collection frees.
  if (settings.optional("zookeeper.connect")) setFlagsFromString("--no-allocation-site-pretenuring");
}
