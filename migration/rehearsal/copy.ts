// A rehearsal on the operator's own metadata. Their ZooKeeper is only read, and their brokers are never called.

import { totalmem } from "node:os";
import type { Address } from "../../src/base/address.ts";
import type { Settings } from "../../src/base/settings.ts";
import type { MirrorReport } from "../mirror/verify.ts";
import type { PreflightReport } from "../preflight/finding.ts";
import { runPreflight } from "../preflight/preflight.ts";
import { readClusterId } from "../zookeeper/cluster-id.ts";
import { withZooKeeper, zooKeeperConfigOf } from "../zookeeper/connect.ts";
import { askForClients } from "../zookeeper/four-letters.ts";
import { encodeJson } from "../zookeeper/json.ts";
import { Passwords } from "../zookeeper/passwords.ts";
import { Paths } from "../zookeeper/paths.ts";
import { tlsOptionsOf } from "../zookeeper/security.ts";
import { isLasting, plantTree, readTree, type Tree, type TreeZnode } from "../zookeeper/tree.ts";
import { decodeBroker, isGateway } from "../zookeeper/znodes.ts";
import { CopyController, localZooKeeperOf } from "./copy-controller.ts";
import { LOOPBACK } from "./ports.ts";
import { explain, fetchRelease, type RehearsalOptions, type RehearsalReport } from "./rehearse.ts";
import { resolveZooKeeper } from "./release.ts";
import { planReleases, type ReleaseRequest } from "./release-plan.ts";
import { type StepReport, Steps } from "./steps.ts";
import { requireJava } from "./toolchain.ts";
import { Workspace } from "./workspace.ts";
import { ZooKeeperServer } from "./zookeeper-server.ts";

export interface CopyRequest extends Pick<ReleaseRequest, "kafkaHome" | "zookeeperRelease"> {
  /** A broker's, or only its `zookeeper.connect`. */
  readonly settings: Settings;
  readonly allowDown: readonly number[];
}

export interface CopyReport {
  /** No finding is an error, the import succeeded, and verify found no difference. */
  readonly passed: boolean;
  readonly clusterId: string;
  /** Without the checks that need a broker's answer. */
  readonly preflight: PreflightReport;
  /** Up to the first that failed. Each result below is null if its step did not succeed. */
  readonly steps: readonly StepReport[];
  readonly znodesCopied: number | null;
  /** From the start of the import until ZooKeeper is claimed and mirrored. */
  readonly importMs: number | null;
  readonly verify: (MirrorReport & { readonly passed: boolean }) | null;
  readonly failure: RehearsalReport["failure"];
}

/** Rejects if it cannot read the cluster. From the copy on, what goes wrong is in the report. */
export async function rehearseOnCopy(
  request: CopyRequest,
  { keep, say, onStepEnd }: RehearsalOptions,
): Promise<CopyReport> {
  const { settings, allowDown } = request;
  const source = zooKeeperConfigOf(settings);
  const [kafka = ""] = planReleases(request).from;
  requireJava();
  const release = request.zookeeperRelease
    ? await resolveZooKeeper(request.zookeeperRelease)
    : await fetchRelease(kafka, say);

  return Workspace.use({ keep }, async (workspace) => {
    if (keep) say(`Logs and data, with the credentials in the copy, are kept in ${workspace.dir}`);
    const steps = new Steps(workspace, say, onStepEnd);
    const checked = await steps.run("Check the metadata", async () => {
      const tls = await tlsOptionsOf(source);
      const zookeeperClients = await Promise.all(source.servers.map((server) => askForClients(server, tls)));
      return withZooKeeper(source, async (zookeeper) => {
        const plan = { controllerIds: [], allowDown, zookeeperClients, passwords: new Passwords(settings) };
        const clusterId = await readClusterId(zookeeper, source);
        return { clusterId, preflight: await runPreflight({ ...plan, zookeeper, dial: undefined }) };
      });
    });

    let report: CopyReport = {
      passed: false,
      ...checked,
      steps: steps.reports,
      znodesCopied: null,
      importMs: null,
      verify: null,
      failure: null,
    };
    let controller: CopyController | undefined;
    try {
      // ZooKeeper holds the whole tree in its heap.
      const jvmArgs = [`-Xmx${Math.floor(totalmem() / 2 ** 20 / 2)}m`];
      const server = await steps.run("Start a local ZooKeeper", () =>
        ZooKeeperServer.start(workspace, { release, jvmArgs }),
      );
      const nowhere = { host: LOOPBACK, port: await workspace.ports.take() };
      const znodesCopied = await steps.run("Copy the tree", () =>
        withZooKeeper(source, (theirs) =>
          withZooKeeper(localZooKeeperOf(server), (ours) =>
            plantTree(ours, disarmed(readTree(theirs, source.chroot), nowhere)),
          ),
        ),
      );
      report = { ...report, znodesCopied };
      const started = await steps.run("Start a Pontoon controller", () =>
        CopyController.start(workspace, server, settings, nowhere),
      );
      controller = started;
      await steps.run("Import the copy", () => started.takeOver());
      report = { ...report, importMs: steps.reports.at(-1)?.ms ?? null };
      const compared = await steps.run("Compare the copy with the log", () => started.verify());
      const verify = { passed: compared.differenceCount === 0, ...compared };
      return { ...report, verify, passed: checked.preflight.passed && verify.passed };
    } catch (error) {
      return { ...report, failure: explain(error) };
    } finally {
      await controller?.close();
    }
  });
}

/**
 * Brokers stay registered, so that the import finds the same ones alive and elects nobody, but at a local port where
 * nothing listens. Partition epochs start again from 0, since each step of one would cost a write.
 */
async function* disarmed(tree: Tree, nowhere: Address): Tree {
  const copyOf = (znode: TreeZnode): TreeZnode[] => {
    const { path, data } = znode;
    if (!path.startsWith(`${Paths.brokerIds}/`)) return isLasting(znode) ? [{ ...znode, version: 0 }] : [];
    if (isGateway(path, data)) return [];
    const endpoints = [`PLAINTEXT://${nowhere.host}:${nowhere.port}`];
    return [{ ...znode, data: encodeJson({ endpoints, rack: decodeBroker(path, data).rack }) }];
  };
  for await (const znodes of tree) yield znodes.flatMap(copyOf);
}
