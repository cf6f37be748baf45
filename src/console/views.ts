// What a controller tells its page of itself. All else that the page shows comes from the gRPC services.

export interface JournalEntry {
  /** Rises by one with each entry. */
  readonly number: number;
  readonly wallMs: number;
  readonly level: "info" | "warn" | "error";
  readonly message: string;
  readonly details: string;
}

export interface LagSample {
  readonly wallMs: number;
  /** The most that waited for release since the sample before. */
  readonly records: number;
}

export interface NodeView {
  readonly nodeId: number;
  readonly clusterId: string;
  /** -1 while this node knows of none. */
  readonly leaderId: number;
  /** As far as this node's log goes. */
  readonly phase: string;
  readonly principal: string;
  readonly wallMs: number;
  readonly partitionCount: number;
  readonly offlinePartitions: number;
  readonly underReplicatedPartitions: number;
  /** Both are oldest first. */
  readonly lag: readonly LagSample[];
  readonly journal: readonly JournalEntry[];
}

/** The body of a reply that is not 200. */
export interface Problem {
  readonly message: string;
  readonly fix: string;
}
