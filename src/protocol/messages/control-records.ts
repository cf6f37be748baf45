import { Message } from "../message.ts";
import { int16, int32, int64, structs, uuid } from "../schema.ts";

const voters = structs({ voterId: int32, voterDirectoryId: uuid.since(1) });

export const LeaderChange = {
  type: 2,
  message: new Message(
    { name: "LeaderChangeMessage", versions: { min: 0, max: 1 }, flexibleSince: 0 },
    { version: int16, leaderId: int32, voters, grantingVoters: voters, logIdentity: uuid.tag(10000) },
  ),
};

export const SnapshotHeader = {
  type: 3,
  message: new Message(
    { name: "SnapshotHeaderRecord", versions: { min: 0, max: 0 }, flexibleSince: 0 },
    { version: int16, lastContainedLogTimestamp: int64, logIdentity: uuid.tag(10000) },
  ),
};

export const SnapshotFooter = {
  type: 4,
  message: new Message(
    { name: "SnapshotFooterRecord", versions: { min: 0, max: 0 }, flexibleSince: 0 },
    { version: int16 },
  ),
};

export const KRaftVersion = {
  type: 5,
  message: new Message(
    { name: "KRaftVersionRecord", versions: { min: 0, max: 0 }, flexibleSince: 0 },
    { version: int16, kRaftVersion: int16 },
  ),
};
