import assert from "node:assert/strict";
import { seededRandom } from "../../../src/base/random.ts";
import { FetchSession } from "../../../src/broker/replicas/fetch-session.ts";
import { SessionCache } from "../../../src/broker/replicas/session-cache.ts";
import { Watchers } from "../../../src/broker/replicas/watchers.ts";
import { ErrorCode } from "../../../src/protocol/error-codes.ts";
import { Fetch } from "../../../src/protocol/messages/fetch.ts";

describe("the cache of fetch sessions", () => {
  let cache: SessionCache;
  beforeEach(() => {
    cache = new SessionCache(seededRandom(1));
  });

  function send(sessionId: number, sessionEpoch: number, indexes: number[], terms = {}) {
    const topics = [{ topic: "t", partitions: indexes.map((partition) => ({ partition })) }];
    const request = Fetch.request.decode(Fetch.request.encode({ sessionId, sessionEpoch, topics }, 12), 12);
    const usual = { usesTopicIds: false, isFollower: false, nowMs: 0, maxSessions: 2, maxPartitions: 3 };
    return cache.sessionFor(request, { ...usual, ...terms });
  }

  function open(terms = {}, indexes = [0]) {
    const session = send(0, 0, indexes, terms);
    assert.ok(session instanceof FetchSession);
    return session;
  }

  it("refuses an unknown id, an epoch out of turn and a change to topic ids", () => {
    const session = open();
    assert.equal(send(session.id + 1, 1, []), ErrorCode.FETCH_SESSION_ID_NOT_FOUND);
    assert.equal(send(session.id, 2, []), ErrorCode.INVALID_FETCH_SESSION_EPOCH);
    assert.equal(send(session.id, 1, [], { usesTopicIds: true }), ErrorCode.FETCH_SESSION_TOPIC_ID_ERROR);
    assert.equal(send(session.id, 1, []), session);
  });

  it("when full, serves a consumer without a session, and gives a follower the least used consumer's", () => {
    const [first, second] = [open(), open()];
    assert.equal(open().id, 0);
    send(first.id, 1, []);
    assert.notEqual(open({ isFollower: true }).id, 0);
    assert.deepEqual([first.isClosed, second.isClosed], [false, true]);
  });

  it("drops a session that is unused, replaced, or grows past the limit", () => {
    const [unused, replaced] = [open(), open({ nowMs: 100_000 })];
    cache.dropIdle(130_000);
    assert.deepEqual([unused.isClosed, replaced.isClosed], [true, false]);
    send(replaced.id, -1, []);
    assert.ok(replaced.isClosed);
    assert.equal(send(open().id, 1, [1, 2, 3]), ErrorCode.FETCH_SESSION_ID_NOT_FOUND);
  });

  it("makes only the changed partition due, in each session that is still open", () => {
    const watchers = new Watchers();
    const sessions = [0, 1, 2].map(() => open({ maxSessions: 3 }, [0, 1, 2]));
    for (const session of sessions) {
      for (const partition of session.due) watchers.watch("t", partition);
      session.due.clear();
    }
    sessions[1].close();
    watchers.tell("t", 1);
    assert.deepEqual(
      sessions.map(({ due }) => [...due].map(({ index }) => index)),
      [[1], [], [1]],
    );
  });
});
