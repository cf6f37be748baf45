import { readFileSync } from "node:fs";
import { Command } from "commander";
import { packagePath } from "../src/base/package.ts";
import { aclsCommand } from "./admin/acls.ts";
import { brokersCommand } from "./admin/brokers.ts";
import { configsCommand } from "./admin/configs.ts";
import { partitionsCommand } from "./admin/partitions.ts";
import { quorumCommand } from "./admin/quorum.ts";
import { quotasCommand } from "./admin/quotas.ts";
import { topicsCommand } from "./admin/topics.ts";
import { usersCommand } from "./admin/users.ts";
import { devCommand } from "./dev.ts";
import { backupCommand } from "./migrate/backup.ts";
import { brokerCommand } from "./migrate/broker.ts";
import { checkCommand } from "./migrate/check.ts";
import { finalizeCommand } from "./migrate/finalize.ts";
import { initCommand } from "./migrate/init.ts";
import { releaseCommand } from "./migrate/release.ts";
import { restoreCommand } from "./migrate/restore.ts";
import { rollbackCommand } from "./migrate/rollback.ts";
import { migrateStartCommand } from "./migrate/start.ts";
import { statusCommand } from "./migrate/status.ts";
import { verifyCommand } from "./migrate/verify.ts";
import { examples } from "./options.ts";
import { rehearseCommand } from "./rehearse.ts";
import { startCommand } from "./start.ts";

// Each verb loads its heavy modules inside its action, so that `--help` is quick.
const VERBS: (() => Command)[] = [rehearseCommand, devCommand, startCommand];
const MIGRATE_VERBS: (() => Command)[] = [
  checkCommand,
  initCommand,
  migrateStartCommand,
  statusCommand,
  verifyCommand,
  brokerCommand,
  rollbackCommand,
  releaseCommand,
  finalizeCommand,
  backupCommand,
  restoreCommand,
];
const ADMIN_VERBS: (() => Command)[] = [
  topicsCommand,
  configsCommand,
  partitionsCommand,
  brokersCommand,
  quorumCommand,
  aclsCommand,
  quotasCommand,
  usersCommand,
];

export function pontoonCommand(): Command {
  const { version, description } = JSON.parse(readFileSync(packagePath("package.json"), "utf8"));
  const migrate = new Command("migrate").description("move a cluster off ZooKeeper, or back");
  for (const verb of MIGRATE_VERBS) migrate.addCommand(verb());
  const pontoon = new Command("pontoon").description(description).version(version).enablePositionalOptions();
  for (const verb of VERBS) pontoon.addCommand(verb());
  pontoon.addCommand(migrate);
  for (const verb of ADMIN_VERBS) pontoon.addCommand(verb());
  return pontoon.addHelpText(
    "after",
    examples("pontoon rehearse", "pontoon migrate check --config server.properties", "pontoon migrate start --help"),
  );
}
