// What is left of the migration in a node that has no zookeeper.connect. It starts without loading the bridge.
import { OperatorError } from "../../src/base/errors.ts";
import { type Leadership, notController } from "../../src/controller/leadership.ts";
import { NO_PLUGIN } from "../../src/controller/plugin.ts";
import type { Image } from "../../src/metadata/image.ts";
import type { NodePlugin, PluginHost } from "../../src/node/plugin.ts";
import { isMirrored, loggedStateOf, stateOf } from "../mirror/state.ts";
import { observerAccessOf } from "./observer-access.ts";

export function withoutZooKeeper(host: PluginHost): NodePlugin {
  let leadership: Leadership | undefined;
  const active = (): Leadership => {
    if (!leadership || leadership.ended.aborted) throw notController();
    return leadership;
  };
  return {
    clusterId: undefined,
    controller: {
      ...NO_PLUGIN,
      // Releasing what ZooKeeper may lack would break the way back.
      holdsRelease: (image) => isMirrored(stateOf(image).stage),
      observerAccess: (replicaId, released) =>
        loggedStateOf(released) ? observerAccessOf(replicaId, released) : NO_PLUGIN.observerAccess(replicaId, released),
      lead(started) {
        checkLogNeedsNoZooKeeper(host, started.ledger.committed);
        leadership = started;
      },
    },
    listeners: [],
    async services() {
      const [{ migrationService }, { finalizedCommands }] = await Promise.all([
        import("./service.ts"),
        import("./commands.ts"),
      ]);
      return [migrationService(finalizedCommands(host, active), host.clock)];
    },
    fitToLead: () => true,
    start() {},
    async close() {},
  };
}

function checkLogNeedsNoZooKeeper({ config: { settings } }: PluginHost, image: Image): void {
  if ((loggedStateOf(image)?.stage ?? "finalized") === "finalized") return;
  throw new OperatorError(
    `${settings.source} has no zookeeper.connect, but the quorum's migration is not finalized.`,
    "Put zookeeper.connect back, as `pontoon migrate init` wrote it.",
  );
}
