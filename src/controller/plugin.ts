import type { Broker, Image } from "../metadata/image.ts";
import type { MetadataRecord } from "../metadata/records.ts";
import type { KafkaError } from "../protocol/error-codes.ts";
import type { ObserverAccess } from "../raft/quorum.ts";
import type { Proposal } from "./decision.ts";
import type { Leadership } from "./leadership.ts";

export const PRODUCER_ID_BLOCK_SIZE = 1000;

/**
 * All that the controller knows of a plug-in. Through its Leadership, a plug-in also submits decisions, follows the
 * images, keeps notes in the log, releases what it has held, and vouches for brokers.
 */
export interface ControllerPlugin {
  /** Asked on every node for each committed image. While it is true, only `Leadership.release` releases. */
  holdsRelease(image: Image): boolean;
  veto(proposal: Proposal, image: Image): KafkaError | undefined;
  /** The plug-in's own records, at most one for each of these, to go in the same batch. */
  companionsOf(records: readonly MetadataRecord[], image: Image): MetadataRecord[];
  /** Whether a broker that registers as still being in ZooKeeper mode is the plug-in's to look after. */
  mindsMigratingBrokers(image: Image): boolean;
  /**
   * A request needs a metadata.version that holds credentials and tokens. A plug-in that chooses the level raises it
   * and returns empty text, or returns why it cannot. Undefined leaves the level to the operator.
   */
  raiseLevel(leadership: Leadership): string | undefined;
  observerAccess(replicaId: number, released: Image): ObserverAccess;
  /** The first id of a block that starts at or above the image's next one, or undefined to leave it to the log. */
  takeProducerIds(broker: Broker, image: Image): Promise<bigint> | undefined;
  /** Resolves once the working image has those of these topics that were made elsewhere before now. */
  beforeCreating(topicNames: readonly string[], image: Image): Promise<void> | undefined;
  /** This node has become the active controller, until `leadership.ended` aborts. */
  lead(leadership: Leadership): void;
}

export const NO_PLUGIN: ControllerPlugin = {
  holdsRelease: () => false,
  veto: () => undefined,
  companionsOf: () => [],
  mindsMigratingBrokers: () => false,
  raiseLevel: () => undefined,
  observerAccess: () => ({ admitted: true, floorOffset: 0n }),
  takeProducerIds: () => undefined,
  beforeCreating: () => undefined,
  lead: () => {},
};
