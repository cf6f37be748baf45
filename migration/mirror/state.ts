// Where the migration stands. It is a note in the metadata log, so it survives failover.
import { z } from "zod";
import { invariant } from "../../src/base/errors.ts";
import { noteRecord } from "../../src/metadata/build-records.ts";
import { type Broker, type Image, metadataLevelOf } from "../../src/metadata/image.ts";
import type { MetadataRecord } from "../../src/metadata/records.ts";
import type { Phase } from "./phase.ts";

/** Finer than the phases that an operator sees. Each stage lists those that may follow it. */
const MOVES = {
  /** The first note of a log moves from here to here. */
  zookeeper: ["zookeeper", "importing"],
  importing: ["handshake", "handing-back", "zookeeper"],
  handshake: ["bridged", "rolling-back", "importing", "zookeeper"],
  bridged: ["finalizing", "rolling-back", "importing", "zookeeper"],
  /** The marker is being told, so that nobody hands back afterwards. */
  finalizing: ["finalized"],
  finalized: [],
  /** Waiting for every broker to be legacy again. */
  "rolling-back": ["handing-back", "handshake", "importing", "zookeeper"],
  "handing-back": ["zookeeper"],
} as const;

export type Stage = keyof typeof MOVES;

export interface MigrationState {
  readonly stage: Stage;
  /** Where the last import ended. Below it the log may hold records that were never released. */
  readonly importEndOffset: bigint;
  /** Why the migration moved here, if nobody asked it to. */
  readonly notice: string;
}

const STATE_KEY = "migration";
const stateSchema = z.object({
  stage: z.enum(Object.keys(MOVES) as Stage[]),
  importEndOffset: z.coerce.bigint(),
  notice: z.string(),
});

let lastParsed: { readonly text: string; readonly state: MigrationState } | undefined;

/** Undefined in a log that no migration has written to. */
export function loggedStateOf(image: Image): MigrationState | undefined {
  const text = image.notes.get(STATE_KEY);
  if (text === undefined) return undefined;
  // This is asked for every batch and every request.
  if (lastParsed?.text !== text) lastParsed = { text, state: stateSchema.parse(JSON.parse(text)) };
  return lastParsed.state;
}

export function stateOf(image: Image): MigrationState {
  return (
    loggedStateOf(image) ?? {
      stage: hasRunWithoutNote(image) ? "finalized" : "zookeeper",
      importEndOffset: 0n,
      notice: "",
    }
  );
}

/** The note comes before anything is imported. It is gone from the snapshots of Apache's controllers, which come after finalize. */
function hasRunWithoutNote(image: Image): boolean {
  return (
    metadataLevelOf(image) > 0 && (image.brokers.size > 0 || image.partitionCount > 0 || image.nextProducerId > 0n)
  );
}

export function moveRecord(image: Image, stage: Stage, notice = ""): MetadataRecord {
  const from = stateOf(image);
  const allowed: readonly Stage[] = MOVES[from.stage];
  invariant(allowed.includes(stage), `the migration cannot move from ${from.stage} to ${stage}`);
  const importEndOffset = from.stage === "importing" ? image.endOffset : from.importEndOffset;
  return noteRecord(STATE_KEY, JSON.stringify({ stage, importEndOffset: String(importEndOffset), notice }));
}

/** In these stages nothing is released before ZooKeeper holds it. Before them, nothing is served at all. */
export function isMirrored(stage: Stage): boolean {
  return stage !== "zookeeper" && stage !== "importing" && stage !== "finalized";
}

/** A broker counts as legacy until its id registers as upgraded or is unregistered. Being down changes nothing. */
export function legacyBrokers(image: Image): Broker[] {
  return sortedBrokers(image).filter((broker) => broker.vouched);
}

export function upgradedBrokers(image: Image): Broker[] {
  return sortedBrokers(image).filter((broker) => !broker.vouched);
}

export function sortedBrokers(image: Image): Broker[] {
  return [...image.brokers.values()].sort((a, b) => a.id - b.id);
}

export function phaseOf(image: Image): Phase {
  const { stage } = stateOf(image);
  switch (stage) {
    case "handshake":
    case "bridged":
    case "finalizing":
      return legacyBrokers(image).length > 0 ? "bridged" : "upgraded";
    case "handing-back":
      return "rolling-back";
    default:
      return stage;
  }
}
