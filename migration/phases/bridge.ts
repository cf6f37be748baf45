import { messageOf, OperatorError } from "../../src/base/errors.ts";
import type { Proposal } from "../../src/controller/decision.ts";
import { type Leadership, notController } from "../../src/controller/leadership.ts";
import type { ControllerPlugin } from "../../src/controller/plugin.ts";
import { type Broker, type Image, metadataLevelOf, topicById } from "../../src/metadata/image.ts";
import type { MetadataRecord } from "../../src/metadata/records.ts";
import { isLegalTopicName } from "../../src/metadata/topic-names.ts";
import type { Dial } from "../../src/network/client.ts";
import type { KafkaError } from "../../src/protocol/error-codes.ts";
import { levelObstacle } from "../legacy/levels.ts";
import { raiseLevel } from "../mirror/level.ts";
import { assignmentOf, beginRemovalRecord } from "../mirror/removals.ts";
import { isMirrored, loggedStateOf, stateOf } from "../mirror/state.ts";
import { vacatedNotes } from "../mirror/vacated.ts";
import type { BridgeConfig } from "./config.ts";
import { upgradeObstacle } from "./guards.ts";
import { observerAccessOf } from "./observer-access.ts";
import { softwareObstacle } from "./open-targets.ts";
import type { Sessions } from "./sessions.ts";
import { Term } from "./term.ts";
import { vetoOf } from "./vetoes.ts";

/** The migration as the controller sees it. */
export class Bridge implements ControllerPlugin {
  readonly #config: BridgeConfig;
  readonly #sessions: Sessions;
  readonly #dial: Dial;
  #term: Term | undefined;

  constructor(config: BridgeConfig, sessions: Sessions, dial: Dial) {
    this.#config = config;
    this.#sessions = sessions;
    this.#dial = dial;
  }

  /** Undefined on a standby. */
  get term(): Term | undefined {
    return this.#term?.leadership.ended.aborted ? undefined : this.#term;
  }

  lead(leadership: Leadership): void {
    this.#term = new Term(leadership, this.#config, this.#sessions, this.#dial);
    leadership.inBackground(this.#term.run());
  }

  holdsRelease(image: Image): boolean {
    const { stage } = stateOf(image);
    // A controller that lacked zookeeper.connect led first. Its empty image would make brokers set their data aside.
    if (stage === "zookeeper" && !loggedStateOf(image) && metadataLevelOf(image) > 0) {
      throw new OperatorError(
        "This node has zookeeper.connect, but the quorum's log is of a cluster that began without ZooKeeper.",
        "To migrate, give every controller zookeeper.connect and an empty data directory. Otherwise remove the key.",
      );
    }
    return isMirrored(stage);
  }

  veto(proposal: Proposal, image: Image): KafkaError | undefined {
    const brokerObstacle = (broker: Broker): string => {
      const { term } = this;
      if (!term) return "";
      // One that is upgraded already may come back in any phase.
      const error = image.brokers.get(broker.id)?.vouched === false ? undefined : upgradeObstacle(term);
      return error ? `${error.message} ${error.fix}` : softwareObstacle(term, broker);
    };
    return vetoOf(proposal, image, {
      config: this.#config,
      brokerObstacle,
      unreadable: this.term?.acting?.adoption.unreadable,
    });
  }

  companionsOf(records: readonly MetadataRecord[], image: Image): MetadataRecord[] {
    if (!this.holdsRelease(image)) return [];
    const removals = records.flatMap((record) => {
      const topic = record.type === "RemoveTopic" ? topicById(image, record.topicId) : undefined;
      return topic ? [beginRemovalRecord(image, topic, assignmentOf(topic))] : [];
    });
    return [...removals, ...vacatedNotes(records, image)];
  }

  mindsMigratingBrokers(image: Image): boolean {
    return stateOf(image).stage !== "finalized";
  }

  /** In ZooKeeper mode nobody had to raise anything before adding a user. */
  raiseLevel(leadership: Leadership): string | undefined {
    return this.holdsRelease(leadership.ledger.working) ? raiseLevel(leadership, levelObstacle) : undefined;
  }

  readonly observerAccess = observerAccessOf;

  /** A push replaces a topic that was written directly and not adopted, although its creator was told that it exists. */
  beforeCreating(topicNames: readonly string[], image: Image): Promise<void> | undefined {
    if (!this.holdsRelease(image)) return undefined;
    const acting = this.term?.acting;
    if (!acting) return Promise.reject(notController("The controller is not acting for ZooKeeper just now."));
    return acting.adoption.adoptIfWritten(topicNames.filter(isLegalTopicName)).catch((error: unknown) => {
      throw notController(messageOf(error));
    });
  }

  takeProducerIds(broker: Broker, image: Image): Promise<bigint> | undefined {
    if (stateOf(image).stage === "finalized") return undefined;
    const acting = this.term?.acting;
    if (!acting) return Promise.reject(notController());
    acting.askedForIds.add(broker.id);
    // The broker asks again, and a block that was taken but never handed out is only a gap.
    return acting.producerIds.take(broker.id).catch((error: unknown) => {
      throw notController(messageOf(error));
    });
  }
}
