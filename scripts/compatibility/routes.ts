// The rehearsals that make up the compatibility table.
import { planReleases } from "../../migration/rehearsal/release-plan.ts";
import type { Shape } from "../../migration/rehearsal/shapes.ts";
import { OperatorError } from "../../src/base/errors.ts";

export interface Route {
  readonly from: string;
  readonly to: string;
  readonly zookeeper?: string;
  readonly shapes?: readonly Shape[];
  readonly rollback?: boolean;
  readonly secure?: boolean;
  /** Ends on Apache's controllers. */
  readonly leave?: boolean;
}

export const SOURCES = [
  "2.8.2",
  "3.0.2",
  "3.1.2",
  "3.2.3",
  "3.3.2",
  "3.4.1",
  "3.5.2",
  "3.6.2",
  "3.7.2",
  "3.8.1",
  "3.9.1",
];
export const TARGETS = ["pontoon", "3.9.1", "4.0.1", "4.1.1", "4.2.1", "4.4.0"];

/** Every source, target and ZooKeeper at least once, and every shape towards both kinds of broker. */
export const ROUTES: readonly Route[] = [
  { from: "2.8.2", to: "pontoon", shapes: ["ensemble", "control-plane"], rollback: true },
  { from: "3.0.2", to: "pontoon", shapes: ["generated-ids", "log-dirs"] },
  { from: "3.1.2", to: "3.9.1", shapes: ["chroot"] },
  { from: "3.2.3", to: "4.0.1", shapes: ["racks", "listeners"] },
  { from: "3.3.2", to: "pontoon", shapes: ["chroot", "racks"], rollback: true },
  { from: "3.3.2", to: "4.0.1", shapes: ["control-plane", "generated-ids"] },
  { from: "3.4.1", to: "4.0.1", rollback: true },
  { from: "3.5.2", to: "4.1.1", zookeeper: "3.7.2", shapes: ["log-dirs"] },
  { from: "3.6.2", to: "4.2.1", shapes: ["log-dirs", "listeners"], rollback: true },
  { from: "3.7.2", to: "pontoon", zookeeper: "3.7.2", shapes: ["ensemble", "chroot"] },
  { from: "3.8.1", to: "3.9.1", shapes: ["racks", "generated-ids"] },
  { from: "3.9.1", to: "pontoon", shapes: ["listeners", "control-plane", "log-dirs"], rollback: true },
  { from: "3.9.1", to: "4.2.1", shapes: ["ensemble"] },
  { from: "2.8.2,3.3.2,3.9.1", to: "pontoon", shapes: ["listeners"] },
  { from: "3.3.2,3.6.2,3.9.1", to: "4.0.1", shapes: ["chroot"] },
  { from: "3.9.1", to: "4.2.1", leave: true },
  { from: "3.6.2", to: "4.2.1", secure: true, leave: true },
  { from: "2.8.2", to: "4.2.1", leave: true },
  { from: "3.9.1", to: "4.4.0", leave: true },
];

export function nameOf({ from, to, leave }: Route): string {
  return `${from}:${to}${leave ? ":leave" : ""}`;
}

export function isOpen(from: string, to: string): boolean {
  try {
    planReleases({ from, to });
    return true;
  } catch (error) {
    if (error instanceof OperatorError) return false;
    throw error;
  }
}

/** The routes, and a plain one for each open pair that they leave out. */
export function everyRoute(): Route[] {
  const pairs = SOURCES.flatMap((from) => TARGETS.filter((to) => isOpen(from, to)).map((to) => ({ from, to })));
  return [...ROUTES, ...pairs.filter((pair) => !ROUTES.some((route) => nameOf(route) === nameOf(pair)))];
}

export function flagsOf({ from, to, zookeeper, shapes = [], rollback, secure, leave }: Route): string[] {
  return [
    ...["--from", from, "--to", to],
    ...(zookeeper ? ["--zookeeper-release", zookeeper] : []),
    ...(shapes.length > 0 ? ["--shape", shapes.join()] : []),
    ...(rollback ? ["--rollback"] : []),
    ...(secure ? ["--secure"] : []),
    ...(leave ? ["--leave"] : []),
  ];
}
