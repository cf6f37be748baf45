import { TOPIC_SETTINGS } from "../../admin/topic-settings.ts";
import { Wakeup } from "../../base/concurrency.ts";
import { OperatorError } from "../../base/errors.ts";
import { Pace } from "../../base/pace.ts";
import type { Delta } from "../../metadata/delta.ts";
import type { Topic } from "../../metadata/image.ts";
import { OffsetOutOfRange } from "../errors.ts";
import type { MetadataUpdate, WatchedTopic } from "../messages.ts";
import { METADATA } from "../methods.ts";
import { type ControlService, READS_CLUSTER, serverStream, streamLimit } from "../service.ts";
import type { History } from "./history.ts";
import type { OpenSession, Session } from "./session.ts";
import { brokerView, partitionView } from "./views.ts";

export const MAX_WATCHERS = 32;
const ENTRIES_PER_MESSAGE = 1_000;
const START_AFRESH = "Watch without an offset, to get the whole state again.";

export function metadataService(open: OpenSession, history: History): ControlService {
  const limited = streamLimit(
    MAX_WATCHERS,
    () =>
      new OperatorError(
        `${MAX_WATCHERS} callers already watch the metadata, which is the limit.`,
        "Stop some of them, or let readers share the Redis feed.",
      ),
  );
  return {
    name: "pontoon.v1.MetadataService",
    methods: [
      serverStream(METADATA.WatchMetadata, READS_CLUSTER, ({ offset, logId }, call) => {
        const from = offset === undefined ? undefined : { offset: BigInt(offset), logId };
        return limited(watch(() => open(call), history, from, call.gone));
      }),
    ],
  };
}

interface Position {
  readonly offset: bigint;
  readonly logId: string;
}

async function* watch(
  open: () => Session,
  history: History,
  from: Position | undefined,
  gone: AbortSignal,
): AsyncGenerator<MetadataUpdate> {
  const { ledger, quorum, events, ended, context } = open().leadership;
  const logId = quorum.status().logIdentity ?? "";
  if (from) checkResumable(from, { offset: ledger.committed.endOffset, logId }, history);
  const changed = new Wakeup();
  events.on("released", changed.raise);
  gone.addEventListener("abort", changed.raise);
  try {
    const pace = new Pace(context.clock);
    let offset = from?.offset;
    // A new leader can have released less than the last one had, and a watcher must never be taken back.
    let dueOffset = offset ?? 0n;
    for (let isFirst = true; ; isFirst = false) {
      await changed.until(() => gone.aborted || ledger.released.endOffset >= dueOffset, ended, context.clock);
      if (gone.aborted) return;
      const session = open();
      const known = offset === undefined ? undefined : history.since(offset);
      // A change of ACLs can show or hide any topic.
      const delta = known?.access.acls.size && !session.isUnrestricted ? undefined : known;
      offset = session.image.endOffset;
      dueOffset = offset + 1n;
      let message = emptyMessage(logId, delta === undefined);
      let entries = 0;
      for (const add of entriesOf(session, delta)) {
        if (pace.isDue()) await pace.rest();
        if (!add) continue;
        add(message);
        if (++entries % ENTRIES_PER_MESSAGE !== 0) continue;
        yield message;
        message = emptyMessage(logId, false);
      }
      if (entries > 0 || isFirst || !delta) yield { ...message, offset: String(offset) };
    }
  } finally {
    events.off("released", changed.raise);
  }
}

function checkResumable(from: Position, end: Position, { oldestOffset }: History): void {
  if (from.offset > end.offset || (from.logId !== "" && from.logId !== end.logId)) {
    const message = `Offset ${from.offset} is not of this quorum's log, which is ${end.logId} and ends at ${end.offset}.`;
    throw new OffsetOutOfRange(message, START_AFRESH);
  }
  if (from.offset >= oldestOffset) return;
  throw new OffsetOutOfRange(`Offset ${from.offset} is too old. The oldest is now ${oldestOffset}.`, START_AFRESH);
}

function emptyMessage(logId: string, reset: boolean): MetadataUpdate {
  return { reset, removedBrokers: [], brokers: [], removedTopics: [], topics: [], partitions: [], logId };
}

/** Undefined stands for a topic that is hidden, so that a walk past many of them still rests. */
type Entry = ((message: MetadataUpdate) => void) | undefined;

/** Without a delta, everything. A topic that was created again has all its partitions in the delta. */
function* entriesOf(session: Session, delta: Delta | undefined): Generator<Entry> {
  const { image } = session;
  for (const id of delta?.brokers ?? image.brokers.keys()) {
    const broker = image.brokers.get(id);
    yield (message) => (broker ? message.brokers.push(brokerView(broker)) : message.removedBrokers.push(id));
  }
  for (const name of (delta ?? image).topics.keys()) {
    const topic = image.topics.get(name);
    if (!session.mayDescribe(name)) yield undefined;
    else if (!topic) yield (message) => message.removedTopics.push(name);
    else {
      yield (message) => message.topics.push(watchedTopic(session, topic));
      for (const index of delta?.topics.get(name)?.partitions ?? Array(topic.partitions.size).keys()) {
        const partition = topic.partitions.get(index);
        if (partition) yield (message) => message.partitions.push(partitionView(name, index, partition));
      }
    }
  }
}

function watchedTopic(session: Session, { name, id, partitions, config }: Topic): WatchedTopic {
  // An imported topic may have a plug-in's key, which can be a secret.
  const shown = config.size > 0 && session.mayDescribeConfigs(name) ? [...config] : [];
  const configs = shown.filter(([key]) => TOPIC_SETTINGS.has(key)).map(([key, value]) => ({ key, value }));
  return { name, id, partitions: partitions.size, configs };
}
