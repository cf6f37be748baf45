// What one piece of work allocates, and how long it keeps the thread.
import { getHeapStatistics } from "node:v8";

const ALLOCATORS = ["alloc", "allocUnsafe", "allocUnsafeSlow"] as const;

function heldBytes() {
  const { used_heap_size, external_memory } = getHeapStatistics();
  return used_heap_size + external_memory;
}

/**
 * The growth of the heap shows arrays, strings and what libraries allocate. A collection can hide some of it, so the
 * largest Buffer that was asked for counts too.
 */
export async function measure(work: () => unknown) {
  const originals = ALLOCATORS.map((name) => Buffer[name]);
  let largestBytes = 0;
  for (const [at, name] of ALLOCATORS.entries()) {
    Buffer[name] = (sizeBytes: number, ...rest: []) => {
      largestBytes = Math.max(largestBytes, sizeBytes);
      return originals[at](sizeBytes, ...rest);
    };
  }
  const [bytesBefore, cpuBefore] = [heldBytes(), process.cpuUsage()];
  let error: unknown;
  try {
    await work();
  } catch (thrown) {
    error = thrown;
  }
  const allocatedBytes = Math.max(largestBytes, heldBytes() - bytesBefore);
  const cpuMs = process.cpuUsage(cpuBefore).user / 1000;
  for (const [at, name] of ALLOCATORS.entries()) Buffer[name] = originals[at];
  return { error, allocatedBytes, cpuMs };
}
