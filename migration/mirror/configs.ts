// Configs as ZooKeeper keeps them: one znode for each entity, and a notice for each change.
import { ALL_BROKERS, type Config, type ConfigResource, EMPTY_CONFIG } from "../../src/metadata/image.ts";
import { ResourceType } from "../../src/protocol/messages/describe-configs.ts";
import { DEFAULT_ENTITY, Paths } from "../zookeeper/paths.ts";
import { decodeConfig, encodeConfig, encodeConfigChange } from "../zookeeper/znodes.ts";
import type { Operation, Znode } from "../zookeeper/zookeeper.ts";
import { type Group, put } from "./claim.ts";

export function topicResource(name: string): ConfigResource {
  return { type: ResourceType.TOPIC, name };
}

export function brokerResource(name: string): ConfigResource {
  return { type: ResourceType.BROKER, name };
}

function entityPathOf({ type, name }: ConfigResource): string {
  if (type === ResourceType.TOPIC) return `topics/${name}`;
  return `brokers/${name === ALL_BROKERS ? DEFAULT_ENTITY : name}`;
}

export function configPathOf(resource: ConfigResource): string {
  return Paths.config(entityPathOf(resource));
}

export function configIn(resource: ConfigResource, znode: Znode | undefined): Config {
  return znode ? decodeConfig(configPathOf(resource), znode.data) : EMPTY_CONFIG;
}

export function differingKeys(a: Config, b: Config): string[] {
  const keys: string[] = [];
  for (const [key, value] of a) if (b.get(key) !== value) keys.push(key);
  for (const key of b.keys()) if (!a.has(key)) keys.push(key);
  return keys;
}

export function announcedWrite(resource: ConfigResource, config: Config, read: Znode | undefined): Group {
  const path = configPathOf(resource);
  return [put(path, encodeConfig(config), read), configNotice(path)];
}

/** Running brokers read a config again only when a notice names it. */
export function configNotice(path: string): Operation {
  const data = encodeConfigChange(path.slice(Paths.config("").length));
  return { type: "create", path: Paths.configChangePrefix, data, mode: "sequential" };
}
