import type { Random } from "../../base/random.ts";
import { ErrorCode } from "../../protocol/error-codes.ts";
import { type FetchRequest, FetchSession, sessionEpochAfter } from "./fetch-session.ts";

const NEW_SESSION_EPOCH = 0;
const NO_SESSION_EPOCH = -1;
export const MAX_IDLE_MS = 120_000;
/** In all consumers' sessions together. */
export const MAX_SESSION_PARTITIONS = 1_000_000;
/** Followers' sessions have as many, and each of the cluster's partitions this many times. */
const MAX_USUAL_FOLLOWERS = 4;

export interface SessionTerms {
  readonly usesTopicIds: boolean;
  readonly isFollower: boolean;
  readonly nowMs: number;
  readonly maxSessions: number;
  readonly maxPartitions: number;
}

export function isFullFetch({ sessionEpoch }: FetchRequest): boolean {
  return sessionEpoch === NEW_SESSION_EPOCH || sessionEpoch === NO_SESSION_EPOCH;
}

/** A fetcher that finds no room is still served: it only has to name all its partitions each time. */
export class SessionCache {
  readonly #random: Random;
  /** The least recently used comes first. */
  readonly #sessions = new Map<number, FetchSession>();
  readonly #partitionCounts = { consumers: 0, followers: 0 };

  constructor(random: Random) {
    this.#random = random;
  }

  /** The session with the request's changes made, or an error code. The caller closes one whose id is 0. */
  sessionFor(request: FetchRequest, terms: SessionTerms): FetchSession | number {
    const known = this.#sessions.get(request.sessionId);
    if (isFullFetch(request)) {
      if (known) this.#drop(known);
      return this.#open(request, terms);
    }
    if (known?.isFollower !== terms.isFollower) return ErrorCode.FETCH_SESSION_ID_NOT_FOUND;
    if (known.nextEpoch !== request.sessionEpoch) return ErrorCode.INVALID_FETCH_SESSION_EPOCH;
    if (known.usesTopicIds !== terms.usesTopicIds) return ErrorCode.FETCH_SESSION_TOPIC_ID_ERROR;
    this.#count(known, -1);
    known.update(request);
    const fits = this.#fits(known, terms);
    this.#count(known, 1);
    if (!fits) {
      this.#drop(known);
      return ErrorCode.FETCH_SESSION_ID_NOT_FOUND;
    }
    known.nextEpoch = sessionEpochAfter(known.nextEpoch);
    this.#markUsed(known, terms.nowMs);
    return known;
  }

  dropIdle(nowMs: number): void {
    for (const session of this.#sessions.values()) {
      if (nowMs - session.usedAtMs < MAX_IDLE_MS) return;
      if (!session.waiting) this.#drop(session);
    }
  }

  /** Lets the followers ask for more partitions. */
  answerFollowers(): void {
    for (const session of this.#sessions.values()) if (session.isFollower) session.waiting?.finish();
  }

  #open(request: FetchRequest, terms: SessionTerms): FetchSession {
    const session = new FetchSession(terms.usesTopicIds, terms.isFollower);
    session.update(request);
    const isSparse = terms.isFollower && request.acceptsInvitations;
    const isWanted = request.sessionEpoch === NEW_SESSION_EPOCH && (session.size > 0 || isSparse);
    if (isWanted && this.#fits(session, terms) && this.#makeRoom(terms)) {
      while (session.id === 0 || this.#sessions.has(session.id)) session.id = this.#random.below(2 ** 31);
      this.#markUsed(session, terms.nowMs);
      this.#count(session, 1);
    }
    return session;
  }

  /** For a session that is not yet counted. */
  #fits({ size, isFollower }: FetchSession, { maxPartitions }: SessionTerms): boolean {
    const { consumers, followers } = this.#partitionCounts;
    const taken = isFollower ? followers - MAX_USUAL_FOLLOWERS * maxPartitions : consumers;
    return size <= maxPartitions && taken + size <= MAX_SESSION_PARTITIONS;
  }

  #count({ size, isFollower }: FetchSession, sign: 1 | -1): void {
    this.#partitionCounts[isFollower ? "followers" : "consumers"] += sign * size;
  }

  /** A follower has many more partitions than a consumer, so it may take a consumer's place. */
  #makeRoom({ maxSessions, isFollower }: SessionTerms): boolean {
    if (this.#sessions.size < maxSessions) return true;
    const victim = isFollower ? [...this.#sessions.values()].find((session) => !session.isFollower) : undefined;
    if (victim) this.#drop(victim);
    return victim !== undefined;
  }

  #markUsed(session: FetchSession, nowMs: number): void {
    session.usedAtMs = nowMs;
    this.#sessions.delete(session.id);
    this.#sessions.set(session.id, session);
  }

  #drop(session: FetchSession): void {
    this.#sessions.delete(session.id);
    this.#count(session, -1);
    session.close();
  }
}
