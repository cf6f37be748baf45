// Whoever is refused today must be refused by Pontoon, and whoever is allowed must still be.
import { Settings } from "../../../src/base/settings.ts";
import { SECURITY_PROTOCOLS, usesSasl, usesTls } from "../../../src/network/identity.ts";
import { controllerListenerNameOf } from "../../../src/node/config.ts";
import { AUTHORIZER_KEY, SUPER_USERS_KEY } from "../../../src/security/acls/config.ts";
import {
  CLIENT_AUTH_LEVELS,
  clientAuthOf,
  isDynamicSecurityKey,
  mechanismsOf,
  protocolOf,
  unsupportedOn,
} from "../../../src/security/listener-settings.ts";
import { isScramName } from "../../../src/security/sasl/scram.ts";
import { ScopedSettings } from "../../../src/security/scoped-settings.ts";
import { SET_ACL_KEY } from "../../zookeeper/security.ts";
import { ALLOW_EVERYONE_KEY, ZOOKEEPER_AUTHORIZERS } from "../carried-security.ts";
import { listenerNamesOf } from "../carried-settings.ts";
import type { Facts, Plan } from "../facts.ts";
import type { Finding } from "../finding.ts";
import { Sample } from "../sample.ts";
import { superUsersOf } from "../security-facts.ts";
import { flag, orOk } from "../verdict.ts";

const TOKEN_SECRET_KEYS = ["delegation.token.secret.key", "delegation.token.master.key"];
const RULES_KEY = "ssl.principal.mapping.rules";
const TRUSTSTORE_KEY = "ssl.truststore.location";
const WRITE_AGAIN = "Write the controllers' files again with `pontoon migrate init`, and restart the controllers.";

interface Listening {
  readonly name: string;
  /** The broker's, as it reports them. */
  readonly settings: Settings;
}

export function checkLogins(facts: Facts, { brokerSettings }: Plan): Finding[] {
  const check = "logins";
  const { unusable, misnamed, principal, missingRights, dynamicKeys } = facts.security;
  const listeners = securedListenersOf(facts);
  const unsupported = listeners.flatMap(({ name, settings }) =>
    unsupportedOn(settings, name).map((what) => `${name} uses ${what}`),
  );
  const wanted = "Listeners that Pontoon can serve as the brokers do.";
  const dynamic = [...dynamicKeys.keys()].filter(isDynamicSecurityKey);
  const outdating = dynamic.filter((key) => overridesWhoIsAdmitted(key, dynamicKeys.get(key), brokerSettings));
  const findings = [
    flag(Sample.of(new Set(unsupported)), {
      check,
      saw: "Not supported",
      wanted,
      fix: "Pontoon has TLS, PLAIN, SCRAM and OAUTHBEARER, and runs no Java class. Do not weaken the cluster to get past this.",
    }),
    unusable.map(({ message, fix }): Finding => ({ check, level: "error", saw: message, wanted, fix })),
    flag(Sample.of(misnamed), {
      check,
      saw: "Brokers and clients would refuse the controller",
      wanted: "A certificate that names the controller's own host.",
      fix: "Give each controller a keystore of its own, from the brokers' authority.",
    }),
    flag(Sample.of(missingRights), {
      check,
      saw: `The brokers do not allow the controller's login${principal ? `, ${principal},` : ""} to do this`,
      wanted: "A login that can drive the brokers, and relay any client's request to them.",
      fix: `Grant it those with ACLs, or add it to the brokers' ${SUPER_USERS_KEY}.`,
    }),
    flag(Sample.of(outdating), {
      check,
      saw: "Set dynamically on brokers, so the controllers would admit whoever the old files do",
      wanted: "Files that hold the users and truststores that are in force.",
      fix: `Put the values in the brokers' files. Delete dynamic PLAIN users with kafka-configs, since they cannot be compared. ${WRITE_AGAIN}`,
    }),
    flag(Sample.of(dynamic.filter((key) => !outdating.includes(key))), {
      check,
      level: "warning",
      saw: "Set dynamically on brokers, so not carried over to the controllers",
      wanted: "Files that hold the keystores and logins that are in force.",
      fix: "Make sure that the brokers' and the controllers' files have these values too.",
    }),
  ];
  if (listeners.length === 0) return findings.flat();
  return orOk(check, `Logged in to every broker that answers${principal ? ` as ${principal}` : ""}`, ...findings);
}

/** A truststore is often set dynamically to the file's own path, only to have it read again. */
function overridesWhoIsAdmitted(key: string, value: string | null | undefined, file: Settings | undefined): boolean {
  if (/\.(plain\.sasl\.jaas\.config|ssl\.truststore\.certificates)$/.test(key)) return true;
  if (!file || !key.endsWith(`.${TRUSTSTORE_KEY}`)) return false;
  return value !== (file.optional(key) ?? file.optional(TRUSTSTORE_KEY));
}

export function checkAuthorizer({ probes, security }: Facts, { brokerSettings }: Plan): Finding[] {
  const check = "authorizer";
  if (probes.length === 0) return [];
  const classes = new Set(probes.map(({ settings }) => settings.get(AUTHORIZER_KEY) ?? "none"));
  const custom = [...classes].filter((name) => name !== "none" && !ZOOKEEPER_AUTHORIZERS.includes(name));
  const key = "authorizer.zookeeper.url";
  return orOk(
    check,
    classes.has("none") ? "No authorizer" : "Apache's own authorizer",
    flag(Sample.of(custom), {
      check,
      saw: "Not supported",
      wanted: "Apache's own authorizer, or none.",
      fix: "Pontoon cannot run Java classes, so their rules would lapse. Put the rules into ACLs first.",
    }),
    flag(Sample.of(classes.has("none") && classes.size > 1 ? classes : []), {
      check,
      saw: `The brokers differ in ${AUTHORIZER_KEY}`,
      wanted: "An authorizer on every broker or on none.",
      fix: "Finish turning it on first.",
    }),
    flag(Sample.of(security.setKeys.has(key) || brokerSettings?.optional(key) ? [key] : []), {
      check,
      saw: "The ACLs may be in another ZooKeeper, where Pontoon would not find them",
      wanted: "ACLs beside the rest of the cluster's metadata.",
      fix: "Copy the ACLs to the brokers' own ZooKeeper, and remove that key.",
    }),
  );
}

export function checkControllerIsAsStrict(facts: Facts, plan: Plan): Finding[] {
  const check = "controller-security";
  const { controllerSettings: controller } = plan;
  if (!controller || facts.brokers.length === 0) return [];
  const differences = [
    ...protocolDifferences(facts, controller),
    ...securedListenersOf(facts).flatMap((listener) => listenerDifferences(listener, controller)),
    ...quorumDifferences(controller),
    ...settingDifferences(facts, controller),
    ...authorizationDifferences(facts, controller, plan.brokerSettings),
  ];
  return orOk(
    check,
    "The controller is as strict as the brokers",
    flag(Sample.of(new Set(differences)), {
      check,
      saw: `${controller.source} is weaker than the brokers, or would refuse their clients`,
      wanted: "The brokers' own listeners, logins, authorizer and super users.",
      fix: WRITE_AGAIN,
    }),
  );
}

/** `targets` are those that are open to the cluster. */
export function checkScramClients(facts: Facts, targets: readonly string[]): Finding[] {
  const withScram = securedListenersOf(facts).filter(({ name, settings }) =>
    mechanismsOf(settings, name).some(isScramName),
  );
  const hasKafka4 = targets.some((target) => target.startsWith("4."));
  return flag(Sample.of(new Set(hasKafka4 ? withScram.map(({ name }) => name) : [])), {
    check: "scram-clients",
    level: "warning",
    saw: "Kafka 4 refuses the SCRAM logins of librdkafka before 2.6.1, and these listeners have SCRAM",
    wanted: "No such client, if the brokers are to become Kafka 4.",
    fix: "Upgrade those clients first, or choose Pontoon brokers or Kafka 3.9, which accept them.",
  });
}

function securedListenersOf({ brokers, probes }: Facts): Listening[] {
  return probes.flatMap(({ brokerId, settings }) =>
    (brokers.find(({ id }) => id === brokerId)?.endpoints ?? [])
      .filter(({ securityProtocol }) => SECURITY_PROTOCOLS[securityProtocol] !== "PLAINTEXT")
      .map(({ name }) => ({ name, settings: new Settings(settings, `broker ${brokerId}`) })),
  );
}

function protocolDifferences({ brokers }: Facts, controller: Settings): string[] {
  return brokers
    .flatMap(({ endpoints }) => endpoints)
    .flatMap(({ name, securityProtocol }) =>
      differing(name, protocolOf(controller, name), SECURITY_PROTOCOLS[securityProtocol]),
    );
}

function listenerDifferences({ name, settings }: Listening, controller: Settings): string[] {
  if (protocolOf(controller, name) !== protocolOf(settings, name)) return [];
  const aspects: Record<string, (of: Settings) => string | undefined> = {
    "sasl.enabled.mechanisms": (of) => mechanismsOf(of, name).sort().join(" "),
    "ssl.client.auth": (of) => clientAuthOf(of, name),
    [RULES_KEY]: (of) =>
      protocolOf(of, name) === "SSL" ? (ScopedSettings.ofListener(of, name).optional(RULES_KEY) ?? "DEFAULT") : "",
  };
  return Object.entries(aspects).flatMap(([key, read]) =>
    differing(`${key} of ${name}`, read(controller), read(settings)),
  );
}

/** Whoever reaches the quorum's listener can do what a broker can. */
function quorumDifferences(controller: Settings): string[] {
  const { interBrokerListenerName: model } = listenerNamesOf(controller.properties);
  const own = controllerListenerNameOf(controller);
  const strengthsOf = (name: string): number[] => {
    const protocol = protocolOf(controller, name);
    const login = usesSasl(protocol)
      ? CLIENT_AUTH_LEVELS.length
      : CLIENT_AUTH_LEVELS.indexOf(clientAuthOf(controller, name));
    return [Number(usesTls(protocol)), Math.min(login, CLIENT_AUTH_LEVELS.indexOf("required"))];
  };
  const isWeaker = strengthsOf(own).some((strength, index) => strength < (strengthsOf(model)[index] ?? 0));
  return isWeaker ? [`${own} asks less of its callers than ${model}`] : [];
}

function settingDifferences({ probes, security }: Facts, controller: Settings): string[] {
  const lacked = [SET_ACL_KEY, "zookeeper.ssl.client.enable"].filter(
    (key) => probes.some(({ settings }) => settings.get(key) === "true") && !controller.boolean(key, false),
  );
  const hasTokens = TOKEN_SECRET_KEYS.some((key) => security.setKeys.has(key));
  if (hasTokens && !TOKEN_SECRET_KEYS.some((key) => controller.optional(key)))
    lacked.push("delegation.token.secret.key");
  return lacked.map((key) => `only the brokers set ${key}`);
}

/** Without a broker's file, all that is known of two of these keys is whether the brokers set them. */
function authorizationDifferences({ probes, security }: Facts, controller: Settings, broker?: Settings): string[] {
  if (probes.length === 0) return [];
  const [own, theirs] = [
    controller.optional(AUTHORIZER_KEY),
    probes.some(({ settings }) => settings.has(AUTHORIZER_KEY)),
  ];
  if (!own || !theirs)
    return Boolean(own) === theirs ? [] : [`only the ${own ? "controller has" : "brokers have"} an authorizer`];
  const allows = (of: Settings): string => String(of.boolean(ALLOW_EVERYONE_KEY, false));
  if (broker) {
    const extra = superUsersOf(controller).filter((user) => !superUsersOf(broker).includes(user));
    const lost = superUsersOf(broker).filter((user) => !superUsersOf(controller).includes(user));
    return [
      ...differing(ALLOW_EVERYONE_KEY, allows(controller), allows(broker)),
      ...extra.map((user) => `${user} is a super user only there`),
      ...lost.map((user) => `${user} is not a super user there`),
    ];
  }
  const widened = [
    allows(controller) === "true" ? ALLOW_EVERYONE_KEY : [],
    controller.optional(SUPER_USERS_KEY) ? SUPER_USERS_KEY : [],
  ];
  const isKnown = security.setKeys.size > 0;
  return widened
    .flat()
    .flatMap((key) => (isKnown && !security.setKeys.has(key) ? [`only the controller sets ${key}`] : []));
}

function differing(what: string, own: string | undefined, theirs: string | undefined): string[] {
  return own === theirs ? [] : [`${what} is ${own} there and ${theirs} on the brokers`];
}
