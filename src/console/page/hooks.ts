import { useEffect, useState } from "preact/hooks";
import type { Problem } from "../views.ts";
import { problemOf } from "./calls.ts";

const INTERVAL_MS = 1_000;
/** A controller that hangs must not leave an old page looking current. */
const TIMEOUT_MS = 5_000;

/** After a failure the last value stays, and `problem` says that it is out of date. */
export interface Live<Value> {
  readonly value?: Value;
  readonly problem?: Problem;
}

/** Asks again a second after each answer, while the page is in view. A change of `key` starts afresh. */
export function useLive<Value>(
  read: (signal: AbortSignal) => Promise<Value>,
  key = "",
  intervalMs = INTERVAL_MS,
): Live<Value> {
  const [live, setLive] = useState<Live<Value>>({});
  useEffect(() => {
    const ended = new AbortController();
    let timer: number | undefined;
    const ask = async (): Promise<void> => {
      try {
        if (!document.hidden) {
          const value = await read(AbortSignal.any([ended.signal, AbortSignal.timeout(TIMEOUT_MS)]));
          if (!ended.signal.aborted) setLive({ value });
        }
      } catch (error) {
        if (!ended.signal.aborted) setLive(({ value }) => ({ value, problem: problemOf(error) }));
      }
      if (!ended.signal.aborted) timer = window.setTimeout(ask, intervalMs);
    };
    void ask();
    return () => {
      ended.abort();
      window.clearTimeout(timer);
    };
  }, [key]);
  return live;
}

export interface Task<Value> extends Live<Value> {
  readonly isRunning: boolean;
  readonly endedAt?: Date;
  run(work: () => Promise<Value>): Promise<void>;
}

/** Work that the operator starts, and its last outcome. */
export function useTask<Value>(): Task<Value> {
  const [state, setState] = useState<Omit<Task<Value>, "run">>({ isRunning: false });
  const run = async (work: () => Promise<Value>): Promise<void> => {
    setState({ isRunning: true });
    const outcome = await work().then(
      (value) => ({ value }),
      (error: unknown) => ({ problem: problemOf(error) }),
    );
    setState({ ...outcome, isRunning: false, endedAt: new Date() });
  };
  return { ...state, run };
}

/** The parts of the address after `#`, so that the back button and bookmarks work. */
export function useRoute(): string[] {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const follow = (): void => setHash(location.hash);
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  return hash.slice(1).split("/");
}
