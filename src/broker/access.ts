// Puts a broker's listeners behind its authorizer and its clients' quotas.
import { EMPTY_IMAGE } from "../metadata/image.ts";
import type { Protect } from "../network/dispatch.ts";
import { Authorizer } from "../security/acls/authorizer.ts";
import type { AccessConfig } from "../security/config.ts";
import { BROKER_GUARDS, guarded } from "../security/guards/guarded.ts";
import type { QuotaOptions } from "../security/quotas/client-quotas.ts";
import { connectionThrottle } from "../security/quotas/connections.ts";
import { Throttle } from "../security/quotas/throttled.ts";
import type { BrokerContext } from "./context.ts";

export interface BrokerAccess {
  /** Requests that are forwarded are judged here too, so a controller that lacks an authorizer opens nothing. */
  readonly protect: Protect;
  readonly throttleConnection: (host: string) => number;
}

export function brokerAccess(context: BrokerContext, config: AccessConfig): BrokerAccess {
  const { image, clock, logger } = context;
  const authorizer =
    config.authorizer &&
    new Authorizer({
      config: config.authorizer,
      acls: () => (image() === EMPTY_IMAGE ? undefined : image().access.acls),
      clock,
      logger,
    });
  const createsTopics = (): boolean => context.brokerSetting("auto.create.topics.enable") === "true";
  const quotas: QuotaOptions = { quotas: () => image().access.quotas, windows: config.rateWindows, clock };
  const throttle = new Throttle(quotas);
  return {
    protect: (routes) => throttle.around(guarded(routes, { authorizer, guards: BROKER_GUARDS, image, createsTopics })),
    throttleConnection: connectionThrottle(quotas),
  };
}
