/** Where the migration stands, as an operator sees it. */
export const PHASES = ["zookeeper", "importing", "bridged", "upgraded", "finalized", "rolling-back"] as const;
export type Phase = (typeof PHASES)[number];
