import type { Listener } from "../base/address.ts";
import type { Clock } from "../base/clock.ts";
import type { Logger } from "../base/logger.ts";
import type { Metric } from "../base/metrics.ts";
import type { Random } from "../base/random.ts";
import type { ControlService } from "../control/service.ts";
import type { ControllerPlugin } from "../controller/plugin.ts";
import type { Standing } from "../feed/feed.ts";
import type { Image } from "../metadata/image.ts";
import type { Ledger } from "../metadata/ledger.ts";
import type { Dial } from "../network/client.ts";
import type { Dispatch, Protect } from "../network/dispatch.ts";
import type { Directory } from "../security/callers/directory.ts";
import type { NodeConfig } from "./config.ts";

/** What a node gives its plug-in. */
export interface PluginHost {
  readonly config: NodeConfig;
  /** From the config or the data directory, if either has one. */
  readonly clusterId: string | undefined;
  /** The data directory has never been used. */
  readonly isNew: boolean;
  readonly dial: Dial;
  /** Loads the login with which `dial` calls brokers on this listener. */
  readonly prepareToCall: (listenerName: string) => Promise<void>;
  readonly clock: Clock;
  readonly random: Random;
  readonly logger: Logger;
  /** Why the Redis feed is not being written, or empty. */
  readonly feedProblem: () => string;
  /** Everything that a plug-in's listener serves must go through this. It judges callers as a broker would. */
  readonly protect: Protect;
  /** Stops the node. */
  readonly onFatal: (error: unknown) => void;
}

export interface PluginListener {
  readonly address: Listener;
  readonly configKey: string;
  readonly dispatch: Dispatch;
}

export interface NodePlugin {
  /** The id of the cluster that this node is to join, if the plug-in found one. */
  readonly clusterId: string | undefined;
  readonly controller: ControllerPlugin;
  readonly listeners: readonly PluginListener[];
  services(): Promise<readonly ControlService[]>;
  metrics?(ledger: Ledger): readonly Metric[];
  fitToLead(): boolean;
  /** For the Redis feed, and for the authorizer, which trusts no ACLs that are not current. Without it, the cluster is one that never had ZooKeeper. */
  standingOf?(image: Image): Standing;
  /** Where the users and ACLs are, by which operators are judged, while the image is not current. */
  readonly directory?: Directory;
  /** Nothing may be left running before this. */
  start(committed: () => Image): void;
  close(): Promise<void>;
}

/** Rejects with an OperatorError if the node should not start. */
export type PluginFactory = (host: PluginHost) => Promise<NodePlugin>;
