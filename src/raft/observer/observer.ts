// Follows the metadata log without a vote. Nothing is applied, its own copy included, until a leader has confirmed the
// copy by giving a high watermark. The copy holds only committed records, so it is never cut.
import { type Clock, delay } from "../../base/clock.ts";
import { OperatorError } from "../../base/errors.ts";
import type { Logger } from "../../base/logger.ts";
import type { Uuid } from "../../base/uuid.ts";
import type { Dial } from "../../network/client.ts";
import { ErrorCode } from "../../protocol/error-codes.ts";
import { DecodeError } from "../../protocol/reader.ts";
import { batchesIn } from "../../protocol/record-batch.ts";
import { type Disk, systemDisk } from "../../storage/disk.ts";
import { type Reply, type Request, sameEnd } from "../core/messages.ts";
import { MAX_FETCH_BYTES, type SnapshotDownload } from "../core/ports.ts";
import { explainLogFailure } from "../log-failure.ts";
import { logFolderIn } from "../metadata-log.ts";
import type { StateMachine, Voter } from "../quorum.ts";
import { searchDelayMs } from "../search-delay.ts";
import { Snapshotter } from "../snapshotter.ts";
import { valuesOf } from "../values.ts";
import { ClusterGuard } from "../wire/cluster-guard.ts";
import { Peer } from "../wire/peer.ts";
import { LogCopy } from "./log-copy.ts";

const MAX_WAIT_MS = 500;
const SNAPSHOT_CHUNK_BYTES = 1024 * 1024;
const APPLY_SLICE_BYTES = 256 * 1024;

export interface ObserverMachine extends Pick<StateMachine, "loadSnapshot" | "commit" | "captureSnapshot"> {
  /** Everything up to a high watermark that the leader gave has been applied. */
  caughtUp(): void;
}

export interface ObserverOptions {
  readonly nodeId: number;
  readonly clusterId: string;
  readonly voters: readonly Voter[];
  /** The data directory that holds the copy. */
  readonly directory: string;
  readonly machine: ObserverMachine;
  readonly fetchTimeoutMs: number;
  readonly snapshotEveryBytes?: number;
  readonly segmentBytes: number;
  readonly dial: Dial;
  readonly disk?: Disk;
  readonly clock: Clock;
  readonly logger: Logger;
  /** The observer has stopped by itself. */
  readonly onFatal: (error: Error) => void;
}

export class Observer {
  readonly #options: ObserverOptions;
  readonly #copy: LogCopy;
  readonly #peers: ReadonlyMap<number, Peer>;
  readonly #snapshotter: Snapshotter;
  readonly #closing = new AbortController();
  readonly #running: Promise<void>;
  /** The epochs of the voters that have answered from an earlier one than ours since a leader last served us. */
  readonly #behind = new Map<number, number>();
  #epoch: number;
  #leaderId: number | undefined;
  #turn = 0;
  #highWatermark = -1n;
  #appliedOffset = 0n;
  /** The last fetch brought no records and no snapshot, so the next may wait for some. */
  #isIdle = false;
  #download: SnapshotDownload | undefined;

  /** Recovers the copy, or throws OperatorError, and starts to fetch. */
  constructor(options: ObserverOptions) {
    const { voters, dial, logger, clock, fetchTimeoutMs, disk = systemDisk } = options;
    const directory = logFolderIn(options.directory);
    this.#options = options;
    try {
      this.#copy = new LogCopy({ disk, directory, segmentBytes: options.segmentBytes, logger });
    } catch (error) {
      throw explainLogFailure(error, directory);
    }
    const copy = this.#copy;
    this.#epoch = copy.log.end.epoch;
    const guard = new ClusterGuard(options.clusterId, logger);
    this.#peers = new Map(voters.map((voter) => [voter.id, new Peer(voter, dial, guard, fetchTimeoutMs)]));
    const fail = (error: unknown): void => {
      if (!this.#closing.signal.aborted) options.onFatal(explainLogFailure(error, directory));
      this.#closing.abort();
    };
    this.#snapshotter = new Snapshotter({
      ...options,
      log: copy.log,
      stateMachine: options.machine,
      onSynced: (error) => error && fail(error),
      context: {
        wantedSnapshotOffset: 0n,
        // Inside a transaction the machine's state ends before what it has been given.
        get ownReleasedOffset() {
          return options.machine.captureSnapshot().endOffset;
        },
        get wallMs() {
          return Math.floor(clock.wallMs());
        },
        store: { membership: copy },
      },
    });
    this.#running = this.#run().catch(fail);
  }

  /** Only a leader of this copy's own history is ever named. */
  get leaderId(): number | undefined {
    return this.#leaderId;
  }

  get logIdentity(): Uuid | undefined {
    return this.#copy.identity;
  }

  async close(): Promise<void> {
    this.#closing.abort();
    for (const peer of this.#peers.values()) peer.close();
    await this.#running;
    const { log } = this.#copy;
    try {
      this.#download?.discard();
      this.#snapshotter.close();
      log.partition.close();
    } catch (error) {
      log.partition.abandon();
      this.#options.logger.warn({ err: error }, "could not close the copy of the metadata log");
    }
  }

  async #run(): Promise<void> {
    const { signal } = this.#closing;
    let failures = 0;
    while (!signal.aborted) {
      // While a snapshot is being written, fetches do not wait, and so take turns with its slices.
      const isBusy = this.#snapshotter.step();
      const epoch = this.#epoch;
      if (await this.#exchange(isBusy)) {
        failures = 0;
        await this.#apply();
      } else {
        this.#download?.discard();
        this.#download = undefined;
        // News of a later epoch means that an election is ending, or has ended.
        if (this.#epoch > epoch) failures = 0;
        await delay(this.#options.clock, searchDelayMs(failures++), signal);
      }
    }
  }

  /** Says whether the leader served the request, so that the next may follow at once. */
  async #exchange(isBusy: boolean): Promise<boolean> {
    const { voters, logger } = this.#options;
    const voterId = this.#leaderId ?? voters[this.#turn++ % voters.length]?.id ?? -1;
    const reply = await this.#peers.get(voterId)?.send(this.#nextRequest(isBusy));
    this.#leaderId = undefined;
    if (typeof reply !== "object" || !this.#isOurHistory(voterId, reply)) return false;
    if (reply.epoch < this.#epoch) {
      // A voter that names no history is empty, or Apache's, and is no proof that the copy has diverged.
      const isWitness = reply.identity === this.#copy.identity;
      this.#onBehind(voterId, isWitness ? reply.epoch : Math.max(reply.epoch, this.#copy.log.end.epoch));
      return false;
    }
    this.#behind.delete(voterId);
    this.#epoch = reply.epoch;
    if (this.#peers.has(reply.leaderId ?? -1)) this.#leaderId = reply.leaderId;
    if (reply.errorCode !== ErrorCode.NONE || this.#leaderId !== voterId) return false;
    this.#behind.clear();
    try {
      if (!this.#download) return this.#onFetched(reply);
      this.#onChunk(this.#download, reply);
      return true;
    } catch (error) {
      if (!(error instanceof DecodeError)) throw error;
      logger.warn({ leader: voterId, problem: error.message }, "refused damaged data from the leader");
      return false;
    }
  }

  /** A majority has reached the epoch of any committed record, and a sound voter's epoch never falls. */
  #onBehind(voterId: number, epoch: number): void {
    const copiedEpoch = this.#copy.log.end.epoch;
    const epochs = [...this.#behind.set(voterId, epoch).values()];
    const isMajority = ({ length }: readonly number[]): boolean => length > this.#peers.size / 2;
    if (isMajority(epochs.filter((each) => each < copiedEpoch))) throw this.#diverged();
    // Our epoch may be that of a lone voter's campaign, which the others need never reach.
    if (isMajority(epochs)) this.#epoch = copiedEpoch;
  }

  #diverged(): OperatorError {
    const { log } = this.#copy;
    return new OperatorError(
      `${log.directory} holds metadata up to offset ${log.end.endOffset}, some of which the quorum lacks. ` +
        "Nothing was erased.",
      "Find out whether the controllers were restored from a backup. To accept their log, delete that one folder.",
    );
  }

  #nextRequest(isBusy: boolean): Request {
    const { nodeId, fetchTimeoutMs } = this.#options;
    const sender = { from: nodeId, epoch: this.#epoch, identity: this.#copy.identity };
    if (this.#download) {
      const { snapshotId, position } = this.#download;
      return { kind: "fetchSnapshot", ...sender, snapshotId, position, maxBytes: SNAPSHOT_CHUNK_BYTES };
    }
    // A leader holds a fetch that it has no records for, even if the high watermark would be news.
    const mayWait = !isBusy && (this.#isIdle || this.#highWatermark === this.#copy.log.end.endOffset);
    const maxWaitMs = mayWait ? Math.min(MAX_WAIT_MS, Math.floor(fetchTimeoutMs / 4)) : 0;
    return { kind: "fetch", ...sender, logEnd: this.#copy.log.end, maxWaitMs, maxBytes: MAX_FETCH_BYTES };
  }

  /** A stray voter is passed over. A leader with another history means that this copy is the stranger. */
  #isOurHistory(voterId: number, { identity: theirs, leaderId }: Reply): boolean {
    const { identity: ours, log } = this.#copy;
    if (!ours || !theirs || ours === theirs) return true;
    if (leaderId !== voterId) return false;
    throw new OperatorError(
      `${log.directory} holds the metadata history ${ours}, but the quorum's leader, controller ${voterId}, has the ` +
        `history ${theirs}. They are different logs, and nothing was erased.`,
      "If the controllers lost their directories, restore those. If this copy is left from an earlier attempt at " +
        "the migration, run `pontoon migrate broker` again, which deletes it.",
    );
  }

  /** False if all that came is yet to be committed. */
  #onFetched(reply: Reply): boolean {
    const { log } = this.#copy;
    const { diverging, snapshotId, records, highWatermark } = reply;
    this.#isIdle = !snapshotId && !records?.length;
    if (!this.#isIdle) this.#copy.adoptIdentity(reply.identity);
    // A sound quorum never takes a committed record back.
    if (diverging) throw this.#diverged();
    if (snapshotId) {
      this.#download = log.receiveSnapshot(snapshotId);
      return true;
    }
    // Pontoon's leaders send only what is committed. Apache's send the rest too, which is then fetched again.
    const isPontoon = reply.identity !== undefined || reply.releasedOffset !== undefined;
    const sent = records ? [...batchesIn(records)] : [];
    const committed = isPontoon ? sent : sent.filter(({ endOffset }) => endOffset <= (highWatermark ?? 0n));
    log.appendAsFollower(committed);
    const before = this.#highWatermark;
    if (highWatermark !== undefined && highWatermark <= log.end.endOffset) this.#highWatermark = highWatermark;
    return committed.length > 0 || sent.length === 0 || this.#highWatermark > before;
  }

  #onChunk(download: SnapshotDownload, { chunk }: Reply): void {
    if (!chunk || !sameEnd(chunk.snapshotId, download.snapshotId) || chunk.position !== download.position) {
      throw new DecodeError("it sent the wrong part of a snapshot");
    }
    download.write(chunk.bytes);
    if (download.position < chunk.sizeBytes) return;
    download.install();
    this.#download = undefined;
    this.#options.logger.info({ ...chunk.snapshotId, sizeBytes: chunk.sizeBytes }, "took a snapshot from the leader");
  }

  async #apply(): Promise<void> {
    const { machine, clock } = this.#options;
    const { log } = this.#copy;
    const snapshotId = log.latestSnapshot;
    if (this.#highWatermark <= this.#appliedOffset || this.#highWatermark < (snapshotId?.endOffset ?? 0n)) return;
    if (snapshotId && this.#appliedOffset < snapshotId.endOffset) {
      const loader = machine.loadSnapshot();
      for (const batches of this.#copy.snapshotSlices(snapshotId)) {
        for (const batch of batches) loader.add(valuesOf(batch));
        await delay(clock, 0);
      }
      loader.finish(snapshotId.endOffset);
      this.#appliedOffset = snapshotId.endOffset;
    }
    while (this.#appliedOffset < this.#highWatermark) {
      for (const batch of log.read(this.#appliedOffset, this.#highWatermark, APPLY_SLICE_BYTES)) {
        machine.commit({ endOffset: batch.endOffset, values: valuesOf(batch) });
        this.#appliedOffset = batch.endOffset;
      }
      if (this.#appliedOffset < this.#highWatermark) await delay(clock, 0);
    }
    if (!this.#closing.signal.aborted) machine.caughtUp();
  }
}
