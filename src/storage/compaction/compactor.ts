// What the cleaner asks of the thread that reads and writes for it. All of it can be copied between threads.

/** One pass over one log. The log may change under it: the cleaner then throws the results away. */
export interface PassPlan {
  readonly directory: string;
  /** Of every segment, the active one too. */
  readonly baseOffsets: readonly bigint[];
  /** Below it, each key is already there only once. */
  readonly dirtyOffset: bigint;
  /** The base of the first segment that must be left alone. */
  readonly endOffset: bigint;
  readonly wallMs: number;
  readonly deleteRetentionMs: number;
  /** Tombstones of formats v0 and v1 have no horizon. They go from files that were last changed no later than this. */
  readonly oldFormatHorizonMs: number;
  /** The producers that the log remembers, by id. `lastOffset` is undefined if a marker began their epoch. */
  readonly producers: ReadonlyMap<bigint, { readonly epoch: number; readonly lastOffset: bigint | undefined }>;
  readonly keyMapBytes: number;
  readonly maxBytesPerSecond: number;
  readonly seed: number;
}

export interface Rewritten {
  /** If not, the `.cleaned` files are incomplete, and of no use. */
  readonly hasChanged: boolean;
  /** The latest delete horizon of the tombstones that are left. */
  readonly horizonMs: number;
}

export interface Compactor {
  /** Begins a pass. Returns the offset up to which it has noted every key, which is short of the end if memory ran out. */
  mapKeys(plan: PassPlan): Promise<bigint>;
  /** Writes what is left of these segments to synced `.cleaned` files, named as the first. Oldest segments first. */
  rewrite(baseOffsets: readonly bigint[]): Promise<Rewritten>;
  /** Fails the call that is under way. Once it resolves, no file is touched. */
  stop(): Promise<void>;
}
