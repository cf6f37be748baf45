// A controller for a copied tree. It runs in this process, because no command would take over brokers that do not
// answer: this one skips preflight and the handshake, and is otherwise the real thing.
import { type Address, formatAddress } from "../../src/base/address.ts";
import { invariant, OperatorError } from "../../src/base/errors.ts";
import { silentLogger } from "../../src/base/logger.ts";
import { Settings } from "../../src/base/settings.ts";
import { nodeConfigOf } from "../../src/node/config.ts";
import { type RunningNode, startNode } from "../../src/node/node.ts";
import { until, untilCaughtUp } from "../mirror/tenure.ts";
import { type MirrorReport, verifyMirror } from "../mirror/verify.ts";
import { Bridge } from "../phases/bridge.ts";
import type { Acting } from "../phases/hold-claim.ts";
import { move } from "../phases/moves.ts";
import { migrationPlugin } from "../phases/plugin.ts";
import type { Term } from "../phases/term.ts";
import { controllerDefaultsOf } from "../preflight/carried-settings.ts";
import { FIRST_CONTROLLER_ID, surveyCluster } from "../preflight/controller-plan.ts";
import { withZooKeeper, type ZooKeeperConfig, zooKeeperConfigOf } from "../zookeeper/connect.ts";
import { waitUntil } from "./child.ts";
import { LOOPBACK } from "./ports.ts";
import type { Workspace } from "./workspace.ts";
import type { ZooKeeperServer } from "./zookeeper-server.ts";

const TAKEOVER_TIMEOUT_MS = 30 * 60_000;
const MAX_DIFFERENCES_LISTED = 1_000;

export function localZooKeeperOf({ address }: ZooKeeperServer): ZooKeeperConfig {
  return zooKeeperConfigOf(new Settings(new Map([["zookeeper.connect", address]]), "the rehearsal"));
}

export class CopyController {
  readonly #node: RunningNode;
  readonly #term: Term;

  /** Only defaults and password secrets are taken from `broker`, and no address. Every call it makes goes to `nowhere`. */
  static async start(
    workspace: Workspace,
    server: ZooKeeperServer,
    broker: Settings,
    nowhere: Address,
  ): Promise<CopyController> {
    const local = localZooKeeperOf(server);
    const { usedIds } = await withZooKeeper(local, (zookeeper) => surveyCluster(zookeeper, local));
    let nodeId = FIRST_CONTROLLER_ID;
    while (usedIds.has(nodeId)) nodeId++;
    const freeAddress = async (): Promise<string> =>
      formatAddress({ host: LOOPBACK, port: await workspace.ports.take() });
    const properties = new Map([
      ...controllerDefaultsOf(broker),
      ...[...broker.properties].filter(([key]) => /password\.encoder\.|^config\.providers/.test(key)),
      ["process.roles", "controller"],
      ["node.id", String(nodeId)],
      ["controller.quorum.voters", `${nodeId}@${await freeAddress()}`],
      ["pontoon.gateway.listeners", `PLAINTEXT://${await freeAddress()}`],
      ["metadata.log.dir", workspace.path("controller")],
      ["zookeeper.connect", server.address],
    ]);

    let bridge: Bridge | undefined;
    const node = await startNode({
      config: nodeConfigOf(new Settings(properties, broker.source)),
      logger: silentLogger,
      withoutControl: true,
      async plugin(host) {
        const plugin = await migrationPlugin({ ...host, dial: () => host.dial(nowhere) });
        invariant(plugin.controller instanceof Bridge, "a node with zookeeper.connect has a bridge");
        bridge = plugin.controller;
        return plugin;
      },
      onFatal: (error) =>
        process.nextTick(() => {
          throw error;
        }),
    });
    return new CopyController(node, await waitUntil("the controller to lead", () => bridge?.term));
  }

  private constructor(node: RunningNode, term: Term) {
    this.#node = node;
    this.#term = term;
  }

  async takeOver(): Promise<void> {
    const term = this.#term;
    const { leadership } = term;
    move(leadership, "importing");
    await until(leadership, leadership.ended, () => term.state.stage !== "importing", TAKEOVER_TIMEOUT_MS);
    if (term.state.stage === "handshake") move(leadership, "bridged");
    await untilCaughtUp(leadership, (await this.#acting()).scope.signal, "released");
  }

  async verify(): Promise<MirrorReport> {
    const acting = await this.#acting();
    await acting.adoption.compareAll();
    return verifyMirror(acting, MAX_DIFFERENCES_LISTED);
  }

  close(): Promise<void> {
    return this.#node.close();
  }

  #acting(): Promise<Acting> {
    const term = this.#term;
    return waitUntil("the takeover of the copy", () => {
      if (term.state.stage === "bridged" && !term.stoppedBy) return term.acting;
      throw new OperatorError(
        term.stoppedBy || term.state.notice || `The import did not end. ${term.activity}`,
        "Mend that in the real cluster, and rehearse again.",
      );
    });
  }
}
