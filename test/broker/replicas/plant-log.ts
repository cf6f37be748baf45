import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** Leaves partition 0 in a stopped broker's directory as another broker would after a crash. */
export function plantLog(dataDir: string, topic: string, topicId: string, entries: Buffer[]) {
  const directory = join(dataDir, `${topic}-0`);
  mkdirSync(directory);
  writeFileSync(join(directory, "partition.metadata"), `version: 0\ntopic_id: ${topicId}`);
  writeFileSync(join(directory, `${"0".repeat(20)}.log`), Buffer.concat(entries));
  rmSync(join(dataDir, ".kafka_cleanshutdown"));
}
