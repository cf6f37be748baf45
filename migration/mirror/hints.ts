// Watches that say where ZooKeeper may have changed. They are only hints: the comparison is the truth.

import { Wakeup } from "../../src/base/concurrency.ts";
import { Pace } from "../../src/base/pace.ts";
import { MalformedZnode } from "../zookeeper/json.ts";
import { Paths } from "../zookeeper/paths.ts";
import { NAMES_AT_ONCE } from "./compare.ts";
import { NOTICE_QUEUES, type NoticeQueue, readNotices } from "./notices.ts";
import { runsOf } from "./read-topics.ts";
import { removalOf } from "./removals.ts";
import { onRelease, pause, type Tenure, watchChildren } from "./tenure.ts";

const WATCHES_SET_AT_ONCE = 200;
const WATCHES_SET_IN_BULK = 5_000;

export interface HintSink {
  topics(names: Iterable<string>): void;
  entity(path: string): void;
  /** A notice could not be read, so anything may have changed. */
  everything(): void;
}

/** Resolves once the watches on folders are set. All last as long as the tenure. */
export async function watchForHints(tenure: Tenure, sink: HintSink): Promise<void> {
  const { ledger } = tenure.leadership;
  await Promise.all([
    watchChildren(tenure, Paths.topics, (names) => compareNames(tenure, names, sink)),
    watchChildren(tenure, Paths.deleteTopics, (names) =>
      sink.topics(names.filter((name) => !removalOf(ledger.working, name))),
    ),
    ...NOTICE_QUEUES.map((queue) => watchNotices(tenure, queue, sink)),
  ]);
}

async function compareNames({ leadership, scope }: Tenure, names: readonly string[], sink: HintSink): Promise<void> {
  const image = leadership.ledger.working;
  let knownCount = 0;
  for (let start = 0; start < names.length; start += NAMES_AT_ONCE) {
    if (start > 0) await pause(leadership.context.clock, 0, scope.signal);
    const slice = names.slice(start, start + NAMES_AT_ONCE);
    const unknown = slice.filter((name) => !image.topics.has(name));
    sink.topics(unknown.filter((name) => !removalOf(image, name)));
    knownCount += slice.length - unknown.length;
  }
  if (knownCount === image.topics.size) return;
  const pace = new Pace(leadership.context.clock);
  const listed = new Set<string>();
  for (const name of names) {
    listed.add(name);
    if (pace.isDue()) await pace.rest();
  }
  const unlisted: string[] = [];
  for (const name of image.topics.keys()) {
    if (!listed.has(name)) unlisted.push(name);
    if (pace.isDue()) await pace.rest();
  }
  scope.signal.throwIfAborted();
  sink.topics(unlisted);
}

function watchNotices(tenure: Tenure, queue: NoticeQueue, sink: HintSink): Promise<void> {
  const topicPrefix = `${Paths.topicConfigs}/`;
  let seen: ReadonlySet<string> = new Set();
  return watchChildren(tenure, queue, async (names) => {
    // Those that were there already count too, as the first full comparison may be some seconds off.
    const fresh = names.filter((name) => !seen.has(name));
    seen = new Set(names);
    for (const notice of await readNotices(tenure.claim.zookeeper, queue, fresh)) {
      if (notice instanceof MalformedZnode) {
        tenure.leadership.context.logger.warn({ problem: notice.message }, "cannot read a notice");
        sink.everything();
      } else if (notice.subject.startsWith(topicPrefix)) {
        sink.topics([notice.subject.slice(topicPrefix.length)]);
      } else {
        sink.entity(notice.subject);
      }
    }
  });
}

/**
 * An old tool adds partitions by writing the topic's znode, and counts on the controller to be watching each one.
 * Resolves once the topics of now are watched. The caller must compare them after that.
 */
export async function watchTopicZnodes(tenure: Tenure, sink: HintSink): Promise<void> {
  const { claim, leadership, scope } = tenure;
  const unwatched = new Set<string>();
  const work = new Wakeup();
  const watchSoon = (name: string): void => {
    unwatched.add(name);
    work.raise();
  };
  // A deleted topic's watch has fired, and is not set again.
  onRelease(tenure, ({ before, after, delta }) => {
    for (const name of delta.topics.keys()) {
      if (after.topics.get(name)?.id !== before.topics.get(name)?.id) watchSoon(name);
    }
  });
  const watchOneByOne = async (): Promise<void> => {
    for (;;) {
      const names: string[] = [];
      for (const name of unwatched) {
        unwatched.delete(name);
        if (leadership.ledger.released.topics.has(name) && names.push(name) === WATCHES_SET_AT_ONCE) break;
      }
      if (names.length === 0) await work.wait(scope.signal);
      const znodes = await Promise.all(
        names.map((name) => claim.zookeeper.get(Paths.topic(name), () => watchSoon(name))),
      );
      scope.signal.throwIfAborted();
      // Any write since its creation may have come while there was no watch.
      sink.topics(names.filter((_, at) => znodes[at]?.version !== 0));
    }
  };
  scope.spawn(watchOneByOne());
  for (const names of runsOf(leadership.ledger.released.topics.keys(), () => 1, WATCHES_SET_IN_BULK)) {
    await claim.zookeeper.watchMany(names.map(Paths.topic), (path) => watchSoon(path.slice(Paths.topic("").length)));
    scope.signal.throwIfAborted();
  }
}
