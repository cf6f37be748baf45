// What a voter must remember beside its log: Kafka's `quorum-state`, and Pontoon's own `pontoon-voter`.
import { join } from "node:path";
import { z } from "zod";
import { OperatorError } from "../base/errors.ts";
import { isUuid } from "../base/uuid.ts";
import { damaged } from "../storage/damage.ts";
import type { Disk } from "../storage/disk.ts";
import { readText, replaceFile } from "../storage/files.ts";
import type { EpochEnd } from "../storage/partition-log.ts";
import type { Election, Membership, VoterStore } from "./core/ports.ts";

const ELECTION_FILE = "quorum-state";
const MEMBERSHIP_FILE = "pontoon-voter";

const ElectionJson = z.object({
  leaderId: z.int(),
  leaderEpoch: z.int().nonnegative(),
  votedId: z.int(),
  currentVoters: z.array(z.object({ voterId: z.int() })).nullish(),
});
const MembershipJson = z.object({
  standing: z.enum(["rejoining", "member"]),
  identity: z.string().refine(isUuid).optional(),
});

export interface VoterFilesOptions {
  readonly disk: Disk;
  readonly directory: string;
  readonly nodeId: number;
  readonly voterIds: readonly number[];
  readonly logEnd: EpochEnd;
}

export class VoterFiles implements VoterStore {
  readonly directory: string;
  readonly #disk: Disk;
  readonly #voterIds: readonly number[];
  #election: Election;
  #membership: Membership;

  constructor({ disk, directory, nodeId, voterIds, logEnd }: VoterFilesOptions) {
    this.#disk = disk;
    this.directory = directory;
    this.#voterIds = voterIds.toSorted((a, b) => a - b);
    const stored = this.#readElection();
    // With the file gone, so is the memory of a vote in the log's last epoch.
    this.#election = stored.epoch >= logEnd.epoch ? stored : { epoch: logEnd.epoch, votedId: nodeId };
    this.#membership = this.#readMembership(logEnd.endOffset === 0n);
  }

  get election(): Election {
    return this.#election;
  }

  get membership(): Membership {
    return this.#membership;
  }

  saveElection(election: Election): void {
    this.#write(ELECTION_FILE, {
      clusterId: "",
      leaderId: election.leaderId ?? -1,
      leaderEpoch: election.epoch,
      votedId: election.votedId ?? -1,
      appliedOffset: 0,
      currentVoters: this.#voterIds.map((voterId) => ({ voterId })),
      data_version: 0,
    });
    this.#election = election;
  }

  saveMembership(membership: Membership): void {
    this.#write(MEMBERSHIP_FILE, membership);
    this.#membership = membership;
  }

  #readElection(): Election {
    const json = this.#read(ELECTION_FILE, ElectionJson);
    if (!json) return { epoch: 0 };
    const storedIds = json.currentVoters?.map(({ voterId }) => voterId).sort((a, b) => a - b) ?? [];
    if (storedIds.length > 0 && storedIds.join() !== this.#voterIds.join()) {
      throw new OperatorError(
        `${join(this.directory, ELECTION_FILE)} belongs to a quorum of the voters ${storedIds.join(", ")}, but ` +
          `controller.quorum.voters lists ${this.#voterIds.join(", ")}.`,
        "List the same ids as before. Addresses may change, but changing the voters could lose committed records.",
      );
    }
    const known = (id: number): number | undefined => (id < 0 ? undefined : id);
    return { epoch: json.leaderEpoch, leaderId: known(json.leaderId), votedId: known(json.votedId) };
  }

  #readMembership(isLogEmpty: boolean): Membership {
    const stored = this.#read(MEMBERSHIP_FILE, MembershipJson);
    // A log without the file was written by an Apache controller.
    if (!stored) return { standing: isLogEmpty ? "undecided" : "member" };
    if (isLogEmpty && stored.identity)
      throw damaged(this.directory, `it once held the log ${stored.identity}, which is gone`);
    return stored;
  }

  #read<T>(name: string, schema: z.ZodType<T>): T | undefined {
    const path = join(this.directory, name);
    const text = readText(this.#disk, path);
    if (text === undefined) return undefined;
    try {
      return schema.parse(JSON.parse(text));
    } catch {
      throw damaged(path, "it does not hold the JSON that was written there");
    }
  }

  #write(name: string, json: object): void {
    replaceFile(this.#disk, join(this.directory, name), JSON.stringify(json));
  }
}
