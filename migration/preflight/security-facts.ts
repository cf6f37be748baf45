// What preflight learns about logins and rights. It only reads.
import { OperatorError } from "../../src/base/errors.ts";
import type { Settings } from "../../src/base/settings.ts";
import type { Client, Dial } from "../../src/network/client.ts";
import { NetworkError } from "../../src/network/connection.ts";
import { ANONYMOUS, formatPrincipal, SECURITY_PROTOCOLS } from "../../src/network/identity.ts";
import { AclOperation, AclPermission, AclResourceType, DescribeAcls } from "../../src/protocol/messages/acls.ts";
import { DescribeCluster } from "../../src/protocol/messages/describe-cluster.ts";
import { ConfigSource, DescribeConfigs, ResourceType } from "../../src/protocol/messages/describe-configs.ts";
import { AUTHORIZER_KEY, principalsIn, SUPER_USERS_KEY } from "../../src/security/acls/config.ts";
import { protocolOf } from "../../src/security/listener-settings.ts";
import type { BrokerProbe } from "../legacy/probe.ts";
import type { BrokerZnode } from "../zookeeper/brokers.ts";
import type { BrokerEndpoint } from "../zookeeper/znodes.ts";
import { calledListenersOf, listenerProblems, misnamedCertificates, ownPrincipalOf } from "./broker-logins.ts";

const CALL_OPTIONS = { timeoutMs: 10_000 };

/** To drive the brokers and ask for their settings, and to relay what clients send to the gateway. */
const NEEDED_ON_CLUSTER = ["CLUSTER_ACTION", "DESCRIBE", "DESCRIBE_CONFIGS", "IDEMPOTENT_WRITE"] as const;
const NEEDED_ON_ALL = [
  ["TOPIC", "DESCRIBE"],
  ["TOPIC", "DESCRIBE_CONFIGS"],
  ["TOPIC", "CREATE"],
  ["GROUP", "DESCRIBE"],
  ["TRANSACTIONAL_ID", "WRITE"],
] as const;

export interface SecurityPlan {
  /** A broker's own file, if it was given. */
  readonly brokerSettings?: Settings;
  readonly controllerSettings?: Settings;
  /** The controller's own listener and its gateway, as others are told of them. */
  readonly controllerListeners?: readonly { readonly name: string; readonly host: string }[];
}

export interface SecurityFacts {
  /** Why Pontoon could not serve a listener as the file describes it. */
  readonly unusable: readonly OperatorError[];
  readonly misnamed: readonly string[];
  /** Whom the controller logs in as. */
  readonly principal: string | undefined;
  /** What the brokers do not allow it, such as "CLUSTER_ACTION on the cluster". */
  readonly missingRights: readonly string[];
  /** Brokers hide the values of keys that are secret or not their own, but show that they are set. */
  readonly setKeys: ReadonlySet<string>;
  /** With the value, or null where it is hidden. */
  readonly dynamicKeys: ReadonlyMap<string, string | null>;
}

/** The file whose logins are tried. */
export function loginSettingsOf(plan: SecurityPlan): Settings | undefined {
  return plan.controllerSettings ?? plan.brokerSettings;
}

export function canLogIn({ name, securityProtocol }: BrokerEndpoint, plan: SecurityPlan): boolean {
  const settings = loginSettingsOf(plan);
  const own = settings && calledListenersOf(settings).includes(name) ? protocolOf(settings, name) : "PLAINTEXT";
  return SECURITY_PROTOCOLS[securityProtocol] === own;
}

export async function gatherSecurityFacts(
  dial: Dial | undefined,
  brokers: readonly BrokerZnode[],
  probes: readonly BrokerProbe[],
  plan: SecurityPlan,
): Promise<SecurityFacts> {
  const settings = loginSettingsOf(plan);
  const names = [...new Set(brokers.flatMap(({ endpoints }) => endpoints.map(({ name }) => name)))];
  const unusable = settings ? await listenerProblems(settings, names) : [];
  const [listenerName] = settings && unusable.length === 0 ? calledListenersOf(settings) : [];
  const isLoaded = settings !== undefined && listenerName !== undefined;
  const facts = {
    unusable,
    misnamed: isLoaded ? await misnamedCertificates(settings, plan.controllerListeners ?? []) : [],
    principal: isLoaded ? await ownPrincipalOf(settings, listenerName) : undefined,
    missingRights: [] as string[],
    setKeys: new Set<string>(),
    dynamicKeys: new Map<string, string | null>(),
  };
  const isSuperUser = superUsersOf(plan.brokerSettings ?? settings).some((user) => user === facts.principal);
  const isNameless = facts.principal === formatPrincipal(ANONYMOUS) && !isSuperUser;
  if (isNameless && probes.some((probe) => probe.settings.has(AUTHORIZER_KEY))) {
    const problem = new OperatorError(
      `Brokers call each other on ${listenerName} with no login, so the controllers' rights would have to go to anyone.`,
      "Give that listener SASL or mutual TLS first.",
    );
    return { ...facts, unusable: [problem] };
  }
  for (const { brokerId, settings: reported } of probes) {
    const endpoints = brokers.find(({ id }) => id === brokerId)?.endpoints ?? [];
    const endpoint = endpoints.find((each) => each.name === listenerName && canLogIn(each, plan));
    const isSecured = reported.has(AUTHORIZER_KEY) || endpoints.some(({ securityProtocol }) => securityProtocol !== 0);
    if (!dial || !endpoint || !isSecured) continue;
    const client = dial(endpoint);
    try {
      for (const { name, value, configSource } of await configsOf(client, brokerId)) {
        if (configSource !== ConfigSource.DEFAULT) facts.setKeys.add(name);
        if (configSource === ConfigSource.DYNAMIC_BROKER) facts.dynamicKeys.set(name, value);
      }
      const missing = reported.has(AUTHORIZER_KEY) ? await missingRightsOf(client, facts.principal, isSuperUser) : [];
      facts.missingRights.push(...missing.filter((right) => !facts.missingRights.includes(right)));
    } catch (error) {
      if (!(error instanceof NetworkError)) throw error;
      unusable.push(new OperatorError(`Broker ${brokerId} stopped answering at ${error.message}.`, "Try again."));
    } finally {
      client.close();
    }
  }
  return facts;
}

export function superUsersOf(settings: Settings | undefined): string[] {
  return settings ? principalsIn(settings, SUPER_USERS_KEY) : [];
}

async function configsOf(
  client: Client,
  brokerId: number,
): Promise<readonly { name: string; value: string | null; configSource: number }[]> {
  const resource = { resourceType: ResourceType.BROKER, resourceName: String(brokerId), configurationKeys: null };
  return (await client.call(DescribeConfigs, { resources: [resource] }, CALL_OPTIONS)).results[0]?.configs ?? [];
}

async function missingRightsOf(client: Client, principal: string | undefined, isSuperUser: boolean): Promise<string[]> {
  const cluster = await client.call(DescribeCluster, { includeClusterAuthorizedOperations: true }, CALL_OPTIONS);
  const missing = NEEDED_ON_CLUSTER.filter(
    (name) => !(cluster.clusterAuthorizedOperations & (1 << AclOperation[name])),
  );
  if (missing.length > 0 || isSuperUser) return missing.map((operation) => `${operation} on the cluster`);
  const filter = {
    resourceTypeFilter: AclResourceType.ANY,
    resourceNameFilter: "*",
    principalFilter: null,
    hostFilter: null,
    operation: AclOperation.ANY,
    permissionType: AclPermission.ALLOW,
  };
  const { resources } = await client.call(DescribeAcls, filter, CALL_OPTIONS);
  const isAllowed = (type: keyof typeof AclResourceType, name: keyof typeof AclOperation): boolean =>
    resources
      .flatMap(({ resourceType, acls }) => (resourceType === AclResourceType[type] ? acls : []))
      .filter((acl) => acl.principal === principal || acl.principal === "User:*")
      .some(({ operation }) => operation === AclOperation.ALL || operation === AclOperation[name]);
  return NEEDED_ON_ALL.flatMap(([type, name]) => (isAllowed(type, name) ? [] : [`${name} on ${type} *`]));
}
