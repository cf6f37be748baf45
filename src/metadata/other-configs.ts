// Configs of groups, of client metrics and of topics that do not exist, which only Apache's controllers write.
import { withEntry } from "../base/with-entry.ts";
import { type ConfigResource, EMPTY_CONFIG, type OtherConfigs } from "./image.ts";

export function otherConfigKey({ type, name }: ConfigResource): string {
  return `${type}/${name}`;
}

/** A null value removes the setting. */
export function withOtherConfig(
  all: OtherConfigs,
  resource: ConfigResource,
  name: string,
  value: string | null,
): OtherConfigs {
  const key = otherConfigKey(resource);
  const config = withEntry(all.get(key)?.config ?? EMPTY_CONFIG, name, value ?? undefined);
  return config.size > 0 ? all.set(key, { resource, config }) : all.delete(key);
}
