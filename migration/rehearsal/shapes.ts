// The ways in which real clusters differ from the plain one that a rehearsal starts by default.
import type { ClusterOptions } from "./cluster.ts";

interface ShapeDefinition {
  /** For the command's help. */
  readonly meaning: string;
  readonly options: ClusterOptions;
}

export const SHAPES = {
  ensemble: { meaning: "three ZooKeeper servers, whose leader is killed while bridged", options: { ensemble: true } },
  chroot: { meaning: "the cluster lives under /kafka/production", options: { chroot: "/kafka/production" } },
  racks: { meaning: "each broker is in a rack of its own", options: { racks: ["east", "north", "west"] } },
  listeners: { meaning: "brokers talk on a listener that clients do not use", options: { secondListener: "INTERNAL" } },
  "control-plane": {
    meaning: "control.plane.listener.name is set",
    options: { controlPlaneListener: "CONTROL_PLANE" },
  },
  "generated-ids": { meaning: "no broker.id is set, so Kafka deals ids from 1001", options: { generatedIds: true } },
  "log-dirs": { meaning: "each broker has two log directories", options: { logDirCount: 2 } },
} as const satisfies Record<string, ShapeDefinition>;

export type Shape = keyof typeof SHAPES;

export function isShape(name: string): name is Shape {
  return Object.hasOwn(SHAPES, name);
}

export function clusterOptionsOf(shapes: readonly Shape[]): ClusterOptions {
  return Object.assign({}, ...shapes.map((shape) => SHAPES[shape].options));
}
