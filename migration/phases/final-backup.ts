// The copy of ZooKeeper's tree that finalize leaves behind. The controller keeps it on its own disk, so the credentials
// in it never cross the control port, and every caller of finalize gets one.
import { resolve } from "node:path";
import { z } from "zod";
import type { Leadership } from "../../src/controller/leadership.ts";
import { noteRecord } from "../../src/metadata/build-records.ts";
import type { Image } from "../../src/metadata/image.ts";
import type { NodeConfig } from "../../src/node/config.ts";
import { saveBackup } from "../zookeeper/backup.ts";
import { readTree } from "../zookeeper/tree.ts";
import type { ZooKeeper } from "../zookeeper/zookeeper.ts";
import type { Backup } from "./migration.ts";

const FILE_NAME = "zookeeper-backup.jsonl";
const NOTE_KEY = "backup";
const noteSchema = z.object({ controllerId: z.int(), file: z.string() });

export type SaveTree = typeof saveBackup;

export async function saveFinalBackup(
  zookeeper: ZooKeeper,
  chroot: string,
  node: NodeConfig,
  save: SaveTree = saveBackup,
): Promise<Backup> {
  const file = resolve(node.settings.optional("pontoon.zookeeper.backup.dir") ?? node.directory, FILE_NAME);
  await zookeeper.sync();
  await save(readTree(zookeeper, chroot), file);
  return { controllerId: node.nodeId, file };
}

/** So that a repeat of the command, on any controller, can say where it is. */
export function logBackup(leadership: Leadership, backup: Backup): void {
  leadership.append([noteRecord(NOTE_KEY, JSON.stringify(backup))]);
  leadership.context.logger.info({ file: backup.file }, "saved ZooKeeper's tree");
}

export function loggedBackup(image: Image): Backup | null {
  const text = image.notes.get(NOTE_KEY);
  return text === undefined ? null : noteSchema.parse(JSON.parse(text));
}
