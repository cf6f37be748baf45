import { delay } from "../../base/clock.ts";
import { groupBy } from "../../base/group-by.ts";
import { NetworkError } from "../../network/connection.ts";
import { ErrorCode, errorNameOf } from "../../protocol/error-codes.ts";
import type { RequestDraft, ResponseOf } from "../../protocol/message.ts";
import { AlterPartition } from "../../protocol/messages/alter-partition.ts";
import type { BrokerContext } from "../context.ts";
import type { IsrProposal } from "./in-sync.ts";
import type { Leader } from "./leader.ts";
import { PartitionMap } from "./partition-map.ts";

type Answer = ResponseOf<typeof AlterPartition>["topics"][number]["partitions"][number];

interface Change {
  readonly leader: Leader;
  readonly proposal: IsrProposal;
}

/** The controller has a later state, which the next image will bring. */
const OUTDATED: readonly number[] = [
  ErrorCode.FENCED_LEADER_EPOCH,
  ErrorCode.INVALID_UPDATE_VERSION,
  ErrorCode.UNKNOWN_TOPIC_ID,
  ErrorCode.UNKNOWN_TOPIC_OR_PARTITION,
];

const MAX_PARTITIONS_PER_REQUEST = 2_000;
const RETRY_DELAY_MS = 200;

/** Takes leaders' proposals to the controller, one request at a time, and its answers back. */
export class IsrChanges {
  readonly #context: BrokerContext;
  readonly #closed: AbortSignal;
  readonly #waiting = new Set<Leader>();
  #isSending = false;

  constructor(context: BrokerContext, closed: AbortSignal) {
    this.#context = context;
    this.#closed = closed;
  }

  send(leader: Leader): void {
    this.#waiting.add(leader);
    if (this.#isSending) return;
    this.#isSending = true;
    this.#sendAll().catch(this.#context.onFatal);
  }

  async #sendAll(): Promise<void> {
    const { clock } = this.#context;
    await delay(clock, 0, this.#closed);
    while (this.#waiting.size > 0 && !this.#closed.aborted) {
      const leaders: Leader[] = [];
      for (const leader of this.#waiting) {
        this.#waiting.delete(leader);
        if (leaders.push(leader) === MAX_PARTITIONS_PER_REQUEST) break;
      }
      const again = await this.#deliver(leaders).catch((error: unknown) => {
        if (error instanceof NetworkError || this.#closed.aborted) return leaders;
        throw error;
      });
      for (const leader of again) this.#waiting.add(leader);
      if (again.length > 0) await delay(clock, RETRY_DELAY_MS, this.#closed);
    }
    this.#isSending = false;
  }

  /** Returns those to send again. */
  async #deliver(leaders: Leader[]): Promise<Leader[]> {
    const changes = leaders.flatMap((leader): Change[] => {
      const { proposal } = leader.replicas;
      return proposal && !leader.isEnded ? [{ leader, proposal }] : [];
    });
    if (changes.length === 0) return [];
    const reply = await this.#context.callController(AlterPartition, this.#requestFor(changes));
    const answers = new PartitionMap<Answer>();
    for (const { topicId, partitions } of reply.topics) {
      for (const answer of partitions) answers.set(topicId, answer.partitionIndex, answer);
    }
    return changes
      .filter((change) => !this.#settle(change, answers.get(change.leader.topicId, change.leader.index)))
      .map(({ leader }) => leader);
  }

  #requestFor(changes: Change[]): RequestDraft<typeof AlterPartition> {
    return {
      brokerId: this.#context.nodeId,
      brokerEpoch: this.#context.brokerEpoch(),
      topics: groupBy(changes, ({ leader }) => leader.topicId).map(([topicId, ofTopic]) => ({
        topicId,
        partitions: ofTopic.map(({ leader, proposal: { isr, joining, partitionEpoch } }) => ({
          partitionIndex: leader.index,
          leaderEpoch: leader.epoch,
          partitionEpoch,
          newIsr: isr,
          // A member that restarts leaves the ISR, which ends the partition epoch, so only newcomers need checking.
          newIsrWithEpochs: isr.map((brokerId) => ({ brokerId, brokerEpoch: joining.get(brokerId) ?? -1n })),
        })),
      })),
    };
  }

  /** False if the leader has a proposal to send again. */
  #settle({ leader, proposal }: Change, answer: Answer | undefined): boolean {
    if (leader.isEnded) return true;
    if (!answer) return false;
    const { logger } = this.#context;
    const fields = { topic: leader.topicName, partition: leader.index, isr: proposal.isr };
    if (answer.errorCode === ErrorCode.NONE) {
      const isChange = answer.partitionEpoch !== proposal.partitionEpoch;
      if (isChange && leader.log.isOnDisk) logger.info(fields, "changed an ISR");
      if (answer.leaderEpoch === leader.epoch) leader.replicas.onCommitted(answer);
      if (!isChange && leader.replicas.proposal === proposal && leader.replicas.onUnchanged()) this.send(leader);
      leader.review();
      return true;
    }
    logger.debug({ ...fields, problem: errorNameOf(answer.errorCode) }, "the controller refused an ISR");
    if (leader.replicas.proposal !== proposal || OUTDATED.includes(answer.errorCode)) return true;
    if (answer.errorCode === ErrorCode.INELIGIBLE_REPLICA) leader.replicas.onRefused();
    return false;
  }
}
