import { join } from "node:path";
import type { Disk } from "./disk.ts";
import { readText, replaceFile } from "./files.ts";

const FILE_NAME = "leader-epoch-checkpoint";

/** Both numbers rise from one entry to the next. */
export interface EpochStart {
  readonly epoch: number;
  readonly startOffset: bigint;
}

export function epochAt(epochs: readonly EpochStart[], offset: bigint): number | undefined {
  return epochs.findLast(({ startOffset }) => startOffset <= offset)?.epoch;
}

/** Empty if the file is missing or malformed: the segments say the same, so it is only a cross-check. */
export function readLeaderEpochs(disk: Disk, directory: string): EpochStart[] {
  const [version, count, ...lines] = (readText(disk, join(directory, FILE_NAME)) ?? "").trim().split(/\r?\n/);
  const epochs = lines.flatMap((line) => {
    const [, epoch, startOffset] = /^(\d+) (\d+)$/.exec(line) ?? [];
    return epoch && startOffset ? [{ epoch: Number(epoch), startOffset: BigInt(startOffset) }] : [];
  });
  return version === "0" && Number(count) === epochs.length ? epochs : [];
}

export function writeLeaderEpochs(disk: Disk, directory: string, epochs: readonly EpochStart[]): void {
  const path = join(directory, FILE_NAME);
  const text = `0\n${epochs.length}\n${epochs.map(({ epoch, startOffset }) => `${epoch} ${startOffset}\n`).join("")}`;
  if (readText(disk, path) !== text) replaceFile(disk, path, text);
}
