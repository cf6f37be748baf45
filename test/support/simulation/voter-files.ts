// What a simulated voter's disk would still hold after a power cut.
import type { MemoryDisk } from "../memory-disk.ts";

export const DATA_DIRECTORY = "/data";
export const LOG_DIRECTORY = `${DATA_DIRECTORY}/__cluster_metadata-0`;

export function durableJson(disk: MemoryDisk, name: string) {
  const content = disk.durableContent(`${LOG_DIRECTORY}/${name}`);
  return content && JSON.parse(String(content));
}

/** Its votes count, which those of a voter that has lost its disk do not until it has caught up. */
export function isMember(disk: MemoryDisk) {
  return durableJson(disk, "pontoon-voter")?.standing === "member";
}
