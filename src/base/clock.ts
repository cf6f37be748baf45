export type Cancel = () => void;

/** All time comes through here, so that a simulation can replace it. */
export interface Clock {
  /** Never goes back; for deadlines and durations. */
  nowMs(): number;
  /** Since the Unix epoch; for timestamps that are stored or shown. */
  wallMs(): number;
  /** With a delay of 0, the action runs once pending I/O has had its turn. */
  after(delayMs: number, action: () => void): Cancel;
}

export const systemClock: Clock = {
  nowMs: () => performance.now(),
  wallMs: () => Date.now(),
  after(delayMs, action) {
    if (delayMs <= 0) {
      const immediate = setImmediate(action);
      return () => clearImmediate(immediate);
    }
    const timeout = setTimeout(action, delayMs);
    return () => clearTimeout(timeout);
  },
};

/** Resolves after the delay, or as soon as the signal aborts. Never rejects. */
export function delay(clock: Clock, delayMs: number, signal?: AbortSignal): Promise<void> {
  if (signal?.aborted) return Promise.resolve();
  return new Promise((resolve) => {
    const finish = (): void => {
      cancel();
      signal?.removeEventListener("abort", finish);
      resolve();
    };
    const cancel = clock.after(delayMs, finish);
    signal?.addEventListener("abort", finish);
  });
}

export function every(clock: Clock, intervalMs: number, action: () => void): Cancel {
  const tick = (): void => {
    cancel = clock.after(intervalMs, tick);
    action();
  };
  let cancel = clock.after(intervalMs, tick);
  return () => cancel();
}
