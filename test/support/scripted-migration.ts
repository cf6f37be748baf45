// Real control servers, in this process, in front of a Migration whose answers the test sets.
import type { Backup, Migration, MigrationStatus, VerifyReport } from "../../migration/phases/migration.ts";
import { migrationService } from "../../migration/phases/service.ts";
import type { PreflightReport } from "../../migration/preflight/finding.ts";
import { systemClock } from "../../src/base/clock.ts";
import type { Server } from "../../src/network/server.ts";
import { KafkaError } from "../../src/protocol/error-codes.ts";
import { serveOpenly } from "./control.ts";

export const CLUSTER_ID = "MkU3OEVBNTcwNTJENDM2Qg";

export class ScriptedQuorum {
  status: MigrationStatus = {
    phase: "zookeeper",
    clusterId: CLUSTER_ID,
    activeController: 3000,
    voters: "3000@127.0.0.1:19093",
    controllerListenerName: "CONTROLLER",
    brokers: [
      { id: 1, kind: "legacy", alive: true, problem: "", release: "3.5 to 3.9" },
      { id: 2, kind: "legacy", alive: false, problem: "It has no INTERNAL listener.", release: "" },
    ],
    mirrorLag: 7,
    directWrites: 2 ** 40,
    canRollBack: false,
    takenOver: false,
    targets: ["pontoon", "3.9"],
    closedTargets: [],
    feedProblem: "",
    canUpgradeBrokers: false,
    canFinalize: false,
    activity: "",
    notice: "",
    next: "Run `pontoon migrate start`.",
  };
  preflight: PreflightReport = { passed: true, findings: [], targets: ["3.9", "4.2.1"] };
  verify: VerifyReport = {
    passed: true,
    topicsCompared: 2,
    partitionsCompared: 6,
    brokersCompared: 2,
    differenceCount: 0,
    differences: [],
  };
  backup: Backup | null = { controllerId: 3000, file: "/var/lib/pontoon/zookeeper-backup.jsonl" };
  /** The index of the active controller; undefined during an election. */
  active: number | undefined = 0;
  /** Runs when the active controller serves anything but the status. */
  onCommand: (name: string) => unknown = () => {};
  readonly commands: unknown[][] = [];
  statusReads = 0;
  readonly servers: Server[] = [];

  static async start(count = 1) {
    const quorum = new ScriptedQuorum();
    for (let index = 0; index < count; index++) {
      const server = await serveOpenly([migrationService(quorum.#migrationOf(index), systemClock)], {
        activeControlAddress: () => (quorum.active === undefined ? undefined : quorum.control(quorum.active)),
      });
      quorum.servers.push(server);
    }
    return quorum;
  }

  control(index = 0) {
    return `127.0.0.1:${this.servers[index]?.port}`;
  }

  update(change: Partial<MigrationStatus>) {
    this.status = { ...this.status, ...change };
  }

  async close() {
    for (const server of this.servers) await server.close();
  }

  #migrationOf(index: number): Migration {
    const requireActive = () => {
      if (this.active !== index) throw new KafkaError("NOT_CONTROLLER", "this is a standby");
    };
    const command = async (name: string, ...options: object[]) => {
      requireActive();
      this.commands.push([name, ...options]);
      await this.onCommand(name);
    };
    return {
      preflight: (options) => command("preflight", options).then(() => this.preflight),
      start: (options) => command("start", options).then(() => this.preflight),
      verify: () => command("verify").then(() => this.verify),
      rollback: () => command("rollback"),
      finalize: (options) => command("finalize", options).then(() => this.backup),
      status: async () => {
        requireActive();
        this.statusReads++;
        return { ...this.status, activeController: 3000 + index };
      },
    };
  }
}
