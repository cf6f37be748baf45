import type { MigrationCommands } from "../../migration/phases/commands.ts";
import { bridgeConfigOf } from "../../migration/phases/config.ts";
import { withBridge } from "../../migration/phases/plugin.ts";
import { Settings } from "../../src/base/settings.ts";
import { Controller } from "../../src/controller/controller.ts";
import { controllerRoutes } from "../../src/controller/routes.ts";
import { dispatcher } from "../../src/network/dispatch.ts";
import { formatVoters, nodeConfigOf } from "../../src/node/config.ts";
import { openQuorum, type RunningQuorum } from "../../src/raft/open-quorum.ts";
import { DATA_DIRECTORY } from "../support/simulation/voter-files.ts";
import { CLUSTER_ID, PROPERTIES } from "./cluster.ts";
import { BROKER_PORT, Host } from "./host.ts";
import type { Process } from "./process.ts";

const protect = (routes) => [...routes];

async function countZnodes(tree) {
  let count = 0;
  for await (const znodes of tree) count += znodes.length;
  return count;
}

/** The production quorum, controller, bridge, gateway and commands, joined as a node joins them. */
export class ControllerHost extends Host {
  #node: { controller: Controller; quorum: RunningQuorum; commands: MigrationCommands } | undefined;

  get node() {
    return this.process && this.#node;
  }

  cutPower(downMs: number) {
    this.kill(downMs);
    this.disk.restart(this.world.random);
  }

  wipe(downMs: number) {
    this.kill(downMs);
    this.disk = this.newDisk();
  }

  protected override boot(process: Process) {
    const { world, id: nodeId } = this;
    const config = nodeConfigOf(this.#settings());
    const onFatal = (error: unknown) => {
      if (!process.isAlive) return;
      if (this.disk.hasStopped) this.cutPower(world.random.below(500));
      else world.fail(error);
    };
    const common = { ...process.surroundings, clusterId: CLUSTER_ID, onFatal };
    const plugin = withBridge({ ...common, config, protect, feedProblem: () => "" }, bridgeConfigOf(config), {
      clusterId: CLUSTER_ID,
      open: () => world.zookeeper.open(process),
      saveTree: countZnodes,
    });
    const controller = new WatchedController(this, { ...common, config: config.controller, plugin: plugin.controller });
    const quorum = openQuorum({
      ...{ ...common, nodeId, voters: config.voters, directory: DATA_DIRECTORY, disk: this.disk, tuning: world.tuning },
      stateMachine: controller,
      card: () => ({ controlAddress: this.name, fitToLead: plugin.fitToLead() }),
    });
    const routes = controllerRoutes(() => controller.active(), quorum.routes, protect);
    world.network.listen(process, config.listener.port, dispatcher(routes));
    for (const { address, dispatch } of plugin.listeners) world.network.listen(process, address.port, dispatch);
    controller.attach(quorum);
    plugin.start(() => controller.ledger.committed);
    quorum.start();
    this.#node = { controller, quorum, commands: plugin.commands };
  }

  protected override async shutDown() {
    await this.#node?.quorum.close();
  }

  #settings() {
    const properties = {
      "node.id": String(this.id),
      "controller.quorum.voters": formatVoters(this.world.voters),
      "metadata.log.dir": DATA_DIRECTORY,
      "zookeeper.connect": "zookeeper:2181",
      "pontoon.gateway.listeners": `PLAINTEXT://${this.name}:${BROKER_PORT}`,
      "pontoon.handshake.timeout.ms": "20000",
    };
    return new Settings(new Map([...PROPERTIES, ...Object.entries(properties)]), "the simulation");
  }
}

class WatchedController extends Controller {
  constructor(
    readonly host: ControllerHost,
    context,
  ) {
    super(context);
  }

  override commit(batch) {
    super.commit(batch);
    this.host.world.judge((invariants) => invariants.committed(batch, this.ledger.committed));
  }

  override startLeading(epoch: number) {
    const { world, id } = this.host;
    world.judge(() => world.history.leads(id, epoch));
    super.startLeading(epoch);
  }
}
