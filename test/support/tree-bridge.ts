// Controllers in this process, bridged to a tree in a real ZooKeeper that has no running broker. Every call to
// ZooKeeper can be intercepted, so a race is staged and not hoped for.

import { Entities } from "../../migration/mirror/entities/entities.ts";
import { stateOf } from "../../migration/mirror/state.ts";
import { verifyMirror } from "../../migration/mirror/verify.ts";
import { Bridge } from "../../migration/phases/bridge.ts";
import { bridgeConfigOf } from "../../migration/phases/config.ts";
import { move } from "../../migration/phases/moves.ts";
import { Sessions } from "../../migration/phases/sessions.ts";
import { Workspace } from "../../migration/rehearsal/workspace.ts";
import { openZooKeeper } from "../../migration/zookeeper/connect.ts";
import { Passwords } from "../../migration/zookeeper/passwords.ts";
import { silentLogger } from "../../src/base/logger.ts";
import { Settings } from "../../src/base/settings.ts";
import { nodeConfigOf } from "../../src/node/config.ts";
import { startNode } from "../../src/node/node.ts";
import type { ZooKeeperServer } from "./kafka.ts";
import { waitFor } from "./wait.ts";
import { BARE_TREE, CLUSTER_ID, plantTree, sessionsPerTest, withParents, ZnodeTool } from "./znodes.ts";

export const SECRETS = { "password.encoder.secret": "encoder-secret" };
export const passwords = new Passwords(new Settings(new Map(Object.entries(SECRETS)), "the test"));
export const entities = new Entities(passwords);

/** Runs in place of a call to ZooKeeper, which `proceed` makes. */
export type Interceptor = (
  call: { nodeId: number; method: string; args: unknown[] },
  proceed: () => unknown,
) => unknown;

const onFatal = (error) =>
  process.nextTick(() => {
    throw error;
  });

/** Starts one of the voters, with a plug-in that has only a controller's half. */
export function startVoter(workspace: Workspace, id: number, properties, pluginOf) {
  const all = {
    "process.roles": "controller",
    "node.id": String(id),
    "cluster.id": CLUSTER_ID,
    "metadata.log.dir": workspace.path(`controller-${id}`),
    ...properties,
  };
  const config = nodeConfigOf(new Settings(new Map(Object.entries(all)), "the test"));
  const idle = {
    clusterId: undefined,
    listeners: [],
    services: async () => [],
    fitToLead: () => true,
    start() {},
    async close() {},
  };
  const plugin = async (host) => ({ ...idle, ...pluginOf(host) });
  return startNode({ config, logger: silentLogger, withoutControl: true, plugin, onFatal });
}

class TreeBridge {
  intercept: Interceptor | undefined;
  readonly nodes = new Map();
  readonly #workspace = new Workspace();
  #properties = {};

  static async start(connect: string, { voters = 1, properties = {}, intercept = undefined } = {}) {
    const bridge = new TreeBridge();
    bridge.intercept = intercept;
    const ids = Array.from({ length: voters }, (_, at) => 3000 + at);
    const first = await bridge.#workspace.ports.take(voters + 1);
    bridge.#properties = {
      "controller.quorum.voters": ids.map((id, at) => `${id}@127.0.0.1:${first + at}`).join(),
      "zookeeper.connect": connect,
      "pontoon.gateway.listeners": `PLAINTEXT://127.0.0.1:${first + voters}`,
      ...SECRETS,
      ...properties,
    };
    await Promise.all(ids.map((id) => bridge.startNode(id)));
    await bridge.untilLed();
    return bridge;
  }

  async startNode(nodeId: number) {
    let bridge: Bridge;
    let sessions: Sessions;
    const node = await startVoter(this.#workspace, nodeId, this.#properties, ({ config, clock, logger, dial }) => {
      const bridgeConfig = bridgeConfigOf(config);
      const open = () => this.#through(nodeId, "open", [], () => openZooKeeper(bridgeConfig.zookeeper));
      sessions = new Sessions(async () => this.#intercepted(nodeId, await open()), clock, logger);
      const closing = new AbortController();
      let keptOpen: Promise<void>;
      bridge = new Bridge(bridgeConfig, sessions, dial);
      return {
        controller: bridge,
        start() {
          keptOpen = sessions.keepOpen(() => true, closing.signal);
        },
        close() {
          closing.abort();
          return keptOpen;
        },
      };
    });
    this.nodes.set(nodeId, { ...node, nodeId, bridge, sessions });
  }

  dataDirOf(nodeId: number) {
    return this.#workspace.path(`controller-${nodeId}`);
  }

  stopNode(nodeId: number) {
    const node = this.nodes.get(nodeId);
    this.nodes.delete(nodeId);
    return node.close();
  }

  get leader() {
    return [...this.nodes.values()].find(({ bridge }) => bridge.term);
  }

  get term() {
    return this.leader.bridge.term;
  }

  get image() {
    return this.term.leadership.ledger.released;
  }

  untilLed() {
    return waitFor("a leader", () => this.term.leadership.ledger.committed.notes.size > 0);
  }

  begin() {
    move(this.term.leadership, "importing");
  }

  untilBridged() {
    return waitFor("the takeover", () => this.term.acting && stateOf(this.image).stage === "bridged");
  }

  /** Decides as an admin request would, vetoes and all, and waits for release. */
  async change(...records) {
    const { leadership } = this.term;
    await leadership.decide(function* () {
      yield records;
    });
    await leadership.whenReleased();
  }

  async differences() {
    return (await verifyMirror(this.term.acting, Infinity)).differences;
  }

  async close() {
    this.intercept = undefined;
    await Promise.all([...this.nodes.keys()].map((id) => this.stopNode(id)));
    await this.#workspace.close();
  }

  #through(nodeId, method, args, proceed) {
    return this.intercept ? this.intercept({ nodeId, method, args }, proceed) : proceed();
  }

  #intercepted(nodeId, zookeeper) {
    const get = (_, method) => {
      if (typeof zookeeper[method] !== "function") return zookeeper[method];
      if (!["get", "getMany", "children", "multi", "sync"].includes(method)) return zookeeper[method].bind(zookeeper);
      return async (...args) => this.#through(nodeId, method, args, () => zookeeper[method](...args));
    };
    return new Proxy(zookeeper, { get });
  }
}

/**
 * Call inside a `describeWithKafka`. The result plants a tree, with the parents that its znodes need, and starts
 * controllers for it. `tool` is another session on that tree. All are closed when the test ends.
 */
export function treeBridgePerTest(kafka) {
  let server: ZooKeeperServer;
  const bridges: TreeBridge[] = [];
  before(async () => {
    server = await kafka.zookeeper();
  });
  afterEach(() => Promise.all(bridges.splice(0).map((bridge) => bridge.close())));
  const open = sessionsPerTest();

  return async (znodes: Record<string, object | string> = {}, options = {}) => {
    const connect = await plantTree(server.address, withParents([...BARE_TREE, ...Object.entries(znodes)]));
    const tool = new ZnodeTool(await open(connect));
    const bridge = await TreeBridge.start(connect, options);
    bridges.push(bridge);
    return { bridge, tool };
  };
}
