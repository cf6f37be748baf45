import { type Clock, delay } from "../../src/base/clock.ts";
import { type Lane, type Scope, Wakeup } from "../../src/base/concurrency.ts";
import type { Leadership } from "../../src/controller/leadership.ts";
import type { Release } from "../../src/metadata/ledger.ts";
import type { Claim } from "./claim.ts";
import type { Entities } from "./entities/entities.ts";

/** The time for which one leader holds one claim. Any doubt about the claim ends it, and all that runs in it. */
export interface Tenure {
  readonly leadership: Leadership;
  readonly claim: Claim;
  readonly entities: Entities;
  readonly scope: Scope;
  /** Pushes and comparisons take turns here, so the marker stands still while ZooKeeper is compared. */
  readonly lane: Lane;
}

type Following = Pick<Tenure, "leadership" | "scope">;

export function onRelease({ leadership, scope }: Following, listener: (release: Release) => void): void {
  leadership.events.on("released", listener);
  scope.onEnd(() => leadership.events.off("released", listener));
}

/** Resolves after the first listing. Gives another after each change, until the tenure ends. */
export async function watchChildren(
  { claim, scope }: Tenure,
  path: string,
  onList: (names: string[]) => unknown,
): Promise<void> {
  const changed = new Wakeup();
  const look = async (): Promise<unknown> => onList((await claim.zookeeper.children(path, changed.raise)) ?? []);
  const follow = async (): Promise<void> => {
    for (;;) {
      await changed.wait(scope.signal);
      await look();
    }
  };
  await look();
  scope.spawn(follow());
}

/** Waits until the condition holds, looking at each commit and release. False if the time runs out first. */
export async function until(
  leadership: Leadership,
  signal: AbortSignal,
  condition: () => boolean,
  timeoutMs?: number,
): Promise<boolean> {
  const changed = new Wakeup();
  leadership.events.on("committed", changed.raise).on("released", changed.raise);
  try {
    return await changed.until(condition, signal, leadership.context.clock, timeoutMs);
  } finally {
    leadership.events.off("committed", changed.raise).off("released", changed.raise);
  }
}

/** Waits until everything appended so far has been committed, or released. */
export function untilCaughtUp(
  leadership: Leadership,
  signal: AbortSignal,
  image: "committed" | "released",
  timeoutMs?: number,
): Promise<boolean> {
  const { endOffset } = leadership.ledger.working;
  return until(leadership, signal, () => leadership.ledger[image].endOffset >= endOffset, timeoutMs);
}

/** Throws the signal's reason once it aborts. */
export async function pause(clock: Clock, delayMs: number, signal: AbortSignal): Promise<void> {
  await delay(clock, delayMs, signal);
  signal.throwIfAborted();
}
