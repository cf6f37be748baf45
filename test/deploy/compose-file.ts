// Reads a compose file as the compose client does, for the features that ours use. A matrix test compares the two.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { parse } from "yaml";
import { packagePath } from "../../src/base/package.ts";

export const MIGRATION_FILE = packagePath("docker-compose.yml");
export const FRESH_FILE = packagePath("deploy", "compose.fresh.yml");
export const ALL_REPLACED = { BROKER_1: "pontoon", BROKER_2: "pontoon", BROKER_3: "pontoon" };

export interface ComposeService {
  readonly name: string;
  /** Empty for a service that a plain `up` starts. */
  readonly profiles: string[];
  readonly image?: string;
  readonly build?: string;
  readonly command: string[];
  readonly environment: Record<string, string>;
  /** A bind mount's source is an absolute path, and a volume's is its name. */
  readonly mounts: { type: "bind" | "volume"; source: string; target: string }[];
  readonly published: { host: string; port: number; target: number }[];
  /** Every port that it listens on. */
  readonly ports: number[];
  readonly dependsOn: Record<string, { condition: string }>;
  readonly healthCheck?: string[];
  readonly graceMs: number;
}

type Variables = Readonly<Record<string, string>>;

export function readComposeFile(file: string, variables: Variables = {}) {
  const { services, volumes } = load(file, variables);
  const resolved = Object.entries(services).map(([name, own]): ComposeService => {
    const baseFile = resolve(dirname(file), own.extends.file);
    const base = load(baseFile, variables).services[own.extends.service];
    assert.ok(base, `${baseFile} has a service ${own.extends.service}`);
    const service = { ...base, ...own };
    const published = (service.ports ?? []).map((text) => {
      const [host, port, target] = text.split(":");
      return { host, port: Number(port), target: Number(target) };
    });
    return {
      name,
      profiles: own.profiles ?? [],
      image: service.image,
      build: base.build && resolve(dirname(baseFile), base.build),
      command: service.command,
      environment: { ...base.environment, ...own.environment },
      mounts: [...mountsOf(base, baseFile), ...mountsOf(own, file)],
      published,
      ports: [...new Set([...(service.expose ?? []).map(Number), ...published.map(({ target }) => target)])],
      dependsOn: { ...base.depends_on, ...own.depends_on },
      healthCheck: service.healthcheck?.test.slice(1),
      graceMs: Number(/^(\d+)s$/.exec(service.stop_grace_period)?.[1]) * 1000,
    };
  });
  return { services: resolved, volumes: Object.keys(volumes) };
}

function load(file: string, variables: Variables) {
  const text = readFileSync(file, "utf8").replace(/\$\{(\w+):-(\w*)\}/g, (_, name, unset) => variables[name] || unset);
  return parse(text, { merge: true });
}

function mountsOf({ volumes = [] }: { volumes?: string[] }, file: string): ComposeService["mounts"] {
  return volumes.map((text) => {
    const [source, target] = text.split(":");
    return source.startsWith(".")
      ? { type: "bind", source: resolve(dirname(file), source), target }
      : { type: "volume", source, target };
  });
}
