// What a controller offers to people and tools, whether they come by gRPC or through the console.
import type { Clock } from "../base/clock.ts";
import { invariant } from "../base/errors.ts";
import type { Logger } from "../base/logger.ts";
import type { ControlService } from "../control/service.ts";
import type { Controller } from "../controller/controller.ts";
import type { Image } from "../metadata/image.ts";
import type { Dispatch } from "../network/dispatch.ts";
import type { Authorizer } from "../security/acls/authorizer.ts";
import { AclGate } from "../security/callers/acl-gate.ts";
import { loginMethodsOf } from "../security/callers/config.ts";
import { type Directory, directoryOf } from "../security/callers/directory.ts";
import type { Gate } from "../security/callers/gate.ts";
import type { CallerTls } from "../security/callers/tls.ts";
import { Reloader } from "../security/reloader.ts";
import type { NodeConfig } from "./config.ts";
import type { NodePlugin } from "./plugin.ts";

export interface ControlOptions {
  readonly config: NodeConfig;
  readonly controller: Controller;
  readonly plugin: NodePlugin | undefined;
  /** Whether the image holds the cluster's metadata, which before an import has ended it does not. */
  readonly isCurrent: (image: Image) => boolean;
  /** That of the controller's own listener. */
  readonly dispatch: Dispatch;
  readonly authorizer: Authorizer | undefined;
  readonly clock: Clock;
  readonly logger: Logger;
}

export interface Control {
  readonly gate: Gate;
  /** Undefined if callers do not log in. */
  readonly tls: (() => CallerTls) | undefined;
  /** Loaded when first asked for. */
  readonly services: () => Promise<readonly ControlService[]>;
  close(): void;
}

export async function openControl(options: ControlOptions): Promise<Control> {
  const { config, controller, plugin, isCurrent, clock, logger } = options;
  const { settings } = config;
  const methods = loginMethodsOf(settings);
  const { authorizer } = config.controller.access;
  const reloader = new Reloader(settings, () => new Map(), clock, logger);
  const tlsModule = methods.length > 0 ? await import("../security/callers/tls.ts") : undefined;
  const tls = await tlsModule?.keepCallerTls(config.listener.name, reloader, clock);
  const loginsModule = methods.includes("scram") ? await import("../security/callers/own-logins.ts") : undefined;
  const ownLogins = await loginsModule?.keepOwnLogins(settings, config.listener.name, reloader);
  void reloader.start();

  const directory = (): Directory => {
    // After a restart the released image can be far behind, and could still have a user or an ACL that was deleted.
    const { committed } = controller.active().ledger;
    if (isCurrent(committed)) return directoryOf(committed.access);
    invariant(plugin?.directory, "a plug-in whose image is not current says where the users and ACLs are");
    return plugin.directory;
  };
  let services: Promise<ControlService[]> | undefined;
  const loadServices = async (): Promise<ControlService[]> => {
    const { adminServices } = await import("../control/services/admin-services.ts");
    const securityProtocol = tls ? "SSL" : "PLAINTEXT";
    return [...((await plugin?.services()) ?? []), ...adminServices({ ...options, securityProtocol })];
  };
  return {
    gate: new AclGate({ methods, tls, ownLogins, authorizer, directory, clock, logger }),
    tls,
    services() {
      services ??= loadServices();
      return services;
    },
    close: () => reloader.close(),
  };
}
