import { groupBy } from "../base/group-by.ts";
import type { Random } from "../base/random.ts";
import type { Broker, Config, ConfigResource, Image, Topic } from "../metadata/image.ts";
import type { MetadataRecord } from "../metadata/records.ts";
import { ErrorCode, KafkaError } from "../protocol/error-codes.ts";
import { MAX_BATCH_RECORDS } from "../raft/quorum.ts";
import type { ControllerConfig } from "./config.ts";

/**
 * A decision: a pure function of the working image that yields records. Each slice that it yields is appended as one
 * batch, other work gets a turn, and it resumes with the working image as that then stands.
 */
export type Slices<Result> = Generator<readonly MetadataRecord[], Result, Image>;
export type Decision<Result> = (image: Image) => Slices<Result>;

/** The most that are sure to share a batch, leaving room for the record that tags it. */
export const MAX_ATOMIC_RECORDS = MAX_BATCH_RECORDS - 1;
/** A slice ends before it passes this, unless it is a single item. That leaves room for a plug-in's companions. */
export const SLICE_RECORDS = Math.floor(MAX_ATOMIC_RECORDS / 2);

/** What a plug-in may refuse. */
export type Proposal =
  /** Asked before any change that is not the plug-in's own. */
  | { readonly kind: "change" }
  /** Asked before each slice of a decision is appended. A refusal ends the decision there. */
  | { readonly kind: "records"; readonly records: readonly MetadataRecord[] }
  | { readonly kind: "broker"; readonly broker: Broker }
  | { readonly kind: "assignment"; readonly topicName: string; readonly assignment: readonly (readonly number[])[] }
  | { readonly kind: "reassignment"; readonly topic: Topic; readonly targets: ReadonlyMap<number, readonly number[]> }
  | { readonly kind: "config"; readonly resource: ConfigResource; readonly config: Config };

/** What a decision may consult besides the image. */
export interface Rules {
  readonly config: ControllerConfig;
  readonly random: Random;
  /** Throws the plug-in's KafkaError, if it objects. */
  check(proposal: Proposal, image: Image): void;
}

export interface Outcome {
  readonly errorCode: number;
  readonly errorMessage: string | null;
}

export const SUCCESS: Outcome = { errorCode: ErrorCode.NONE, errorMessage: null };

export function outcomeOf(error: KafkaError): Outcome {
  return { errorCode: error.code, errorMessage: error.message };
}

export interface ItemDecision<Result> {
  readonly records: readonly MetadataRecord[];
  readonly result: Result;
}

/**
 * Decides a request's items one by one. An item's records are in one batch, and an item that throws a KafkaError
 * fails alone. Items in one slice see the same image, so the caller must refuse items that repeat.
 */
export function* decideEach<Item, Result>(
  start: Image,
  items: readonly Item[],
  decide: (item: Item, image: Image) => ItemDecision<Result>,
  refuse: (item: Item, error: KafkaError) => Result,
): Slices<Result[]> {
  const results: Result[] = [];
  let image = start;
  let slice: MetadataRecord[] = [];
  let sliceItems = 0;
  const attempt = (item: Item): ItemDecision<Result> => {
    try {
      return decide(item, image);
    } catch (error) {
      if (!(error instanceof KafkaError)) throw error;
      return { records: [], result: refuse(item, error) };
    }
  };
  for (const item of items) {
    let decided = attempt(item);
    // Items that make no records take time too.
    const isLong = ++sliceItems > SLICE_RECORDS;
    if (isLong || (slice.length > 0 && slice.length + decided.records.length > SLICE_RECORDS)) {
      image = yield slice;
      slice = [];
      sliceItems = 1;
      decided = attempt(item);
    }
    for (const record of decided.records) slice.push(record);
    results.push(decided.result);
  }
  if (slice.length > 0) yield slice;
  return results;
}

/** The first item of each key, since Kafka answers once for a name that a request repeats. */
export function distinct<Item>(items: readonly Item[], keyOf: (item: Item) => string): Item[] {
  return groupBy(items, keyOf).map(([, [first]]) => first as Item);
}

/** A check that throws for each item whose key the request has more than once. */
export function repeatGuard<Item>(items: readonly Item[], keyOf: (item: Item) => string): (item: Item) => void {
  const counts = new Map<string, number>();
  for (const item of items) counts.set(keyOf(item), (counts.get(keyOf(item)) ?? 0) + 1);
  return (item) => {
    if (counts.get(keyOf(item)) !== 1) throw repeatedItem();
  };
}

export function repeatedItem(): KafkaError {
  return new KafkaError("INVALID_REQUEST", "The request names this more than once.");
}
