import { once } from "node:events";

const STOP_SIGNALS = ["SIGINT", "SIGTERM"];
const ASKED_TO_STOP = Symbol("asked to stop");

export interface Lifetime {
  /** Aborts on a signal or a failure, which may come before the start is over. */
  readonly signal: AbortSignal;
  readonly onFatal: (error: unknown) => void;
}

/** Runs a server until a signal comes or it fails, closes it, and throws the failure if there was one. */
export async function runUntilStopped(
  start: (lifetime: Lifetime) => Promise<{ close(): Promise<void> }>,
): Promise<void> {
  const ending = new AbortController();
  const { signal } = ending;
  const failures: unknown[] = [];
  const onFatal = (error: unknown): void => {
    failures.push(error);
    ending.abort(error);
  };
  const onSignal = (): void => {
    // A second signal, of either kind, finds no handler and ends the process at once.
    for (const name of STOP_SIGNALS) process.off(name, onSignal);
    ending.abort(ASKED_TO_STOP);
  };
  for (const name of STOP_SIGNALS) process.on(name, onSignal);
  try {
    const running = await start({ signal, onFatal });
    if (!signal.aborted) await once(signal, "abort");
    await running.close();
  } catch (error) {
    if (error !== ASKED_TO_STOP) failures.push(error);
  }
  if (failures.length > 0) throw failures[0];
}
