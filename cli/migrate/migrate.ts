import { Command } from "commander";
import { backupCommand } from "./backup.ts";
import { brokerCommand } from "./broker.ts";
import { checkCommand } from "./check.ts";
import { controllerCommand } from "./controller.ts";
import { finalizeCommand } from "./finalize.ts";
import { initCommand } from "./init.ts";
import { releaseCommand } from "./release.ts";
import { restoreCommand } from "./restore.ts";
import { rollbackCommand } from "./rollback.ts";
import { migrateStartCommand } from "./start.ts";
import { statusCommand } from "./status.ts";
import { verifyCommand } from "./verify.ts";

const VERBS: (() => Command)[] = [
  checkCommand,
  initCommand,
  migrateStartCommand,
  statusCommand,
  verifyCommand,
  brokerCommand,
  rollbackCommand,
  releaseCommand,
  finalizeCommand,
  controllerCommand,
  backupCommand,
  restoreCommand,
];

export function migrateCommand(): Command {
  const migrate = new Command("migrate");
  for (const verb of VERBS) migrate.addCommand(verb());
  return migrate;
}
