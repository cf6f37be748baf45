// One node's guards: for the listeners that it serves, and for those that it calls.
import { formatAddress } from "../base/address.ts";
import type { Clock } from "../base/clock.ts";
import type { Logger } from "../base/logger.ts";
import type { Properties } from "../base/properties.ts";
import type { Random } from "../base/random.ts";
import type { Settings } from "../base/settings.ts";
import { EMPTY_IMAGE, type Image } from "../metadata/image.ts";
import { type Dial, type Target, tcpDial } from "../network/client.ts";
import type { ClientGuard, ListenerGuard } from "../network/guards.ts";
import { usesSasl, usesTls } from "../network/identity.ts";
import {
  BROKER_MECHANISM_KEY,
  CONTROLLER_MECHANISM_KEY,
  isDynamicSecurityKey,
  protocolOf,
} from "./listener-settings.ts";
import type { CallerGuard } from "./load-guards.ts";
import { type Reloadable, Reloader } from "./reloader.ts";
import { jaasPathOf } from "./sasl/jaas.ts";
import { ScopedSettings } from "./scoped-settings.ts";

/** A refused login is tried again within milliseconds, and logged no more often than this. */
const LOG_INTERVAL_MS = 10_000;

export interface NodeSecurityOptions {
  readonly settings: Settings;
  readonly nodeId: number;
  readonly controllerListenerName: string;
  readonly clock: Clock;
  readonly random: Random;
  readonly logger: Logger;
}

export class NodeSecurity {
  /** Logs in wherever `prepareToCall` has been called for, and is PLAINTEXT elsewhere. */
  readonly dial: Dial;
  readonly #options: NodeSecurityOptions;
  readonly #reloader: Reloader;
  readonly #clientGuards = new Map<string, () => CallerGuard>();
  /** The addresses of the voters whose listeners listed PLAIN when this node last called them. */
  readonly #plainVoters = new Set<string>();
  #image: () => Image = () => EMPTY_IMAGE;
  #isFollowing = false;

  constructor(options: NodeSecurityOptions) {
    const { settings, nodeId, clock, logger } = options;
    this.#options = options;
    this.#reloader = new Reloader(settings, () => this.#dynamicSettings(), clock, logger);
    this.dial = tcpDial(`pontoon-${nodeId}`, (target) => this.#guardFor(target));
  }

  /** Where users, tokens and dynamic settings come from. Until this is called there are none, and nothing is reloaded. */
  follow(image: () => Image): void {
    this.#image = image;
    void this.#reloader.start().then(() => {
      this.#isFollowing = true;
    });
  }

  /** Whether the guards have taken in the image that `follow` first gave. */
  get isFollowing(): boolean {
    return this.#isFollowing;
  }

  /** Undefined for a PLAINTEXT listener. */
  async guardOf(listenerName: string): Promise<(() => ListenerGuard) | undefined> {
    const acceptsOwnLogin = listenerName === this.#options.controllerListenerName;
    const sources = {
      ...this.#options,
      listenerName,
      acceptsOwnLogin,
      needsStandIn: acceptsOwnLogin ? () => this.#plainVoters.size > 0 : undefined,
      access: () => this.#image().access,
    };
    return this.#keep({
      listenerName,
      load: async (settings) => (await import("./load-guards.ts")).loadListenerGuard({ ...sources, settings }),
      expiresAtMs: ({ tls }) => tls?.expiresAtMs,
    });
  }

  async prepareToCall(listenerName: string): Promise<void> {
    const { controllerListenerName, clock, logger } = this.#options;
    const mechanismKey = listenerName === controllerListenerName ? CONTROLLER_MECHANISM_KEY : BROKER_MECHANISM_KEY;
    let quietUntilMs = 0;
    const onRefused = (problem: string): void => {
      if (clock.nowMs() < quietUntilMs) return;
      quietUntilMs = clock.nowMs() + LOG_INTERVAL_MS;
      logger.error({ listener: listenerName, problem }, "cannot log in to another node");
    };
    const load = async (settings: Settings): Promise<CallerGuard> => {
      const { loadClientGuard } = await import("./load-guards.ts");
      return { ...(await loadClientGuard({ ...this.#options, listenerName, settings }, mechanismKey)), onRefused };
    };
    const guard = await this.#keep({ listenerName, load });
    if (guard) this.#clientGuards.set(listenerName, guard);
  }

  close(): void {
    this.#reloader.close();
  }

  #guardFor(target: Target): ClientGuard | undefined {
    const { controllerListenerName } = this.#options;
    const { name = controllerListenerName } = target;
    const guard = this.#clientGuards.get(name)?.();
    const logIn = guard?.logIn;
    if (!logIn || name !== controllerListenerName) return guard;
    const onListed = (mechanisms: readonly string[]): void => {
      if (mechanisms.includes("PLAIN")) this.#plainVoters.add(formatAddress(target));
      else this.#plainVoters.delete(formatAddress(target));
    };
    return { ...guard, logIn: (call) => logIn(call, onListed) };
  }

  async #keep<T>(reloadable: Omit<Reloadable<T>, "paths">): Promise<(() => T) | undefined> {
    const { listenerName } = reloadable;
    const protocol = protocolOf(this.#options.settings, listenerName);
    if (protocol === "PLAINTEXT") return undefined;
    const paths = (settings: Settings): string[] => {
      const scope = ScopedSettings.ofListener(settings, listenerName, "OAUTHBEARER");
      const stores = ["ssl.keystore.location", "ssl.truststore.location"].map((key) => scope.optional(key));
      const keySet = /^file:(?:\/\/)?(.*)/.exec(scope.optional("sasl.oauthbearer.jwks.endpoint.url") ?? "")?.[1];
      const all = [...(usesTls(protocol) ? stores : []), ...(usesSasl(protocol) ? [jaasPathOf(settings), keySet] : [])];
      return all.filter((path) => path !== undefined);
    };
    return this.#reloader.keep({ ...reloadable, paths });
  }

  #dynamicSettings(): Properties {
    const own = this.#image().brokerConfigs.get(String(this.#options.nodeId)) ?? [];
    return new Map([...own].filter(([key]) => isDynamicSecurityKey(key)));
  }
}
