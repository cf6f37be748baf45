/**
 * Runs a compose file's services as local processes, with their own commands, mounted files and health checks.
 *
 * - A service's name resolves to loopback while it runs, and not otherwise, as on a compose network.
 * - Each port of each service becomes a free one, and 0.0.0.0 becomes loopback.
 * - A volume becomes a folder, and a bind mount a copy with those same changes.
 * - Nothing is restarted, so a service that exits fails the test.
 */
import assert from "node:assert/strict";
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync } from "node:fs";
import { hostname } from "node:os";
import { delimiter, join } from "node:path";
import { setTimeout } from "node:timers/promises";
import type { Child, Command } from "../../migration/rehearsal/child.ts";
import { LOOPBACK } from "../../migration/rehearsal/ports.ts";
import type { Workspace } from "../../migration/rehearsal/workspace.ts";
import { readProperties } from "../../src/base/properties.ts";
import { type ComposeService, readComposeFile } from "./compose-file.ts";
import { installPrograms } from "./local-images.ts";

const HEALTH_INTERVAL_MS = 500;
const HEALTH_TIMEOUT_MS = 180_000;

export class LocalCompose {
  readonly file: string;
  readonly workspace: Workspace;
  /** By `service:port`. */
  readonly #ports = new Map<string, number>();
  readonly #containers = new Map<string, { service: ComposeService; child: Child }>();
  readonly #resolving = new Set<string>();

  static async open(workspace: Workspace, file: string) {
    const compose = new LocalCompose(workspace, file);
    for (const { name, ports } of compose.services) {
      for (const port of ports) compose.#ports.set(`${name}:${port}`, await workspace.ports.take());
    }
    compose.#writeHosts();
    await installPrograms(workspace, workspace.path("hosts"));
    return compose;
  }

  private constructor(workspace: Workspace, file: string) {
    this.workspace = workspace;
    this.file = file;
  }

  /** As the workspace's .env has them now. */
  get services() {
    const env = this.workspace.path(".env");
    return readComposeFile(this.file, existsSync(env) ? Object.fromEntries(readProperties(env)) : {}).services;
  }

  /** The latest run. */
  container(name: string) {
    const container = this.#containers.get(name);
    assert.ok(container, `${name} has been started`);
    return container.child;
  }

  /** As `up --wait`: with what they depend on, and replacing any whose definition has changed. */
  async up(names: string[] = []) {
    const starts = new Map<string, Promise<void>>();
    const start = (name: string) => {
      if (!starts.has(name)) starts.set(name, startAfterDependencies(name));
      return starts.get(name);
    };
    const startAfterDependencies = async (name: string) => {
      const waits = Object.entries(this.#service(name).dependsOn).map(async ([other, { condition }]) => {
        await start(other);
        if (condition === "service_healthy") await this.healthy(other);
      });
      await Promise.all(waits);
      if (!this.#runsToItsEnd(name)) return this.start(name);
      const { exitCode, stdout, stderr } = await this.run(name);
      assert.equal(exitCode, 0, `${name}: ${stdout}${stderr}`);
    };
    const byDefault = this.services.filter(({ profiles }) => profiles.length === 0).map(({ name }) => name);
    await Promise.all((names.length > 0 ? names : byDefault).map(start));
    for (const name of starts.keys()) if (!this.#runsToItsEnd(name)) await this.healthy(name);
  }

  /** Just this one, and without waiting. */
  async start(name: string) {
    const service = this.#service(name);
    const earlier = this.#containers.get(name);
    if (earlier?.child.running && JSON.stringify(earlier.service) === JSON.stringify(service)) return;
    await this.stop(name);
    this.#resolving.add(name);
    this.#writeHosts();
    this.#mount(service);
    this.#containers.set(name, { service, child: this.workspace.spawn(name, this.#command(service, service.command)) });
  }

  async healthy(name: string) {
    const passes = async () => (await this.isHealthy(name)) || setTimeout(HEALTH_INTERVAL_MS, false);
    await this.container(name).waitUntil(`${name} to be healthy`, passes, HEALTH_TIMEOUT_MS);
  }

  async isHealthy(name: string) {
    const { healthCheck } = this.#service(name);
    return this.container(name).running && (!healthCheck || (await this.exec(name, healthCheck)).exitCode === 0);
  }

  /** Fails unless it stops within its grace period and, if it is Pontoon, exits with 0. */
  async stop(name: string) {
    const container = this.#containers.get(name);
    if (!container?.child.running) return;
    const { service, child } = container;
    await child.stop(service.graceMs);
    if (service.build && (await child.exited) !== 0) throw child.failure();
    this.#resolving.delete(name);
    this.#writeHosts();
  }

  /** Each stops after those that depend on it. */
  async down({ volumes = false } = {}) {
    for (const { child } of this.#containers.values()) if (child.died) throw child.failure();
    for (let left = this.services; left.length > 0; ) {
      const free = left.filter(({ name }) => !left.some(({ dependsOn }) => name in dependsOn));
      await Promise.all(free.map(({ name }) => this.stop(name)));
      left = left.filter((service) => !free.includes(service));
    }
    if (volumes) rmSync(this.workspace.path("volumes"), { recursive: true });
  }

  exec(name: string, words: string[]) {
    assert.ok(this.container(name).running, `${name} is running`);
    return this.workspace.run(`${name}-exec`, this.#command(this.#containers.get(name).service, words));
  }

  /** In a container of its own, which has the service's volumes. */
  run(name: string, words = this.#service(name).command) {
    const service = this.#service(name);
    this.#mount(service);
    return this.workspace.run(`${name}-run`, this.#command(service, words));
  }

  /** Turns the published ports in a text into those of this run. */
  onHost(text: string) {
    return text.replace(/(?<=127\.0\.0\.1:)\d+/g, (port) => {
      const ports = this.services.flatMap(({ name, published }) => published.map((each) => ({ name, ...each })));
      const found = ports.find((each) => each.port === Number(port));
      assert.ok(found, `a service publishes ${port}`);
      return String(this.#ports.get(`${found.name}:${found.target}`));
    });
  }

  #service(name: string) {
    const service = this.services.find((each) => each.name === name);
    assert.ok(service, `${this.file} has a service ${name}`);
    return service;
  }

  #runsToItsEnd(name: string) {
    return this.services.some(({ dependsOn }) => dependsOn[name]?.condition === "service_completed_successfully");
  }

  #writeHosts() {
    const lines = ["localhost", hostname(), ...this.#resolving].map((name) => `${LOOPBACK} ${name}\n`);
    renameSync(this.workspace.write("hosts.next", lines.join("")), this.workspace.path("hosts"));
  }

  #pathOf({ name }: ComposeService, { type, source, target }: ComposeService["mounts"][number]) {
    return type === "volume" ? join("volumes", source) : join("containers", name, target);
  }

  #mount(service: ComposeService) {
    const copy = (from: string, to: string) => {
      if (statSync(from).isFile()) this.workspace.write(to, this.#map(service, readFileSync(from, "utf8")));
      else for (const name of readdirSync(from)) copy(join(from, name), join(to, name));
    };
    for (const mount of service.mounts) {
      if (mount.type === "bind") copy(mount.source, this.#pathOf(service, mount));
      else mkdirSync(this.workspace.path(this.#pathOf(service, mount)), { recursive: true });
    }
  }

  #command(service: ComposeService, words: string[]): Command {
    const [program, ...args] = words.map((word) => this.#map(service, word));
    const variables = Object.entries(service.environment).map(([key, value]) => [key, this.#map(service, value)]);
    const PATH = [this.workspace.path("bin"), process.env["PATH"]].join(delimiter);
    return { program, args, env: { ...Object.fromEntries(variables), PATH } };
  }

  #map(service: ComposeService, text: string) {
    const paths = new Map(service.mounts.map((mount) => [mount.target, this.#pathOf(service, mount)]));
    paths.set("/opt/kafka/bin", "bin");
    return text
      .replaceAll("0.0.0.0", LOOPBACK)
      .replace(/(?:([a-z][\w-]*):)?\b(\d{4,5})\b/g, (whole, host, port) => {
        const local = this.#ports.get(`${host ?? service.name}:${port}`);
        assert.ok(local || !host, `a service exposes ${whole}`);
        return local ? whole.slice(0, -port.length) + local : whole;
      })
      .replace(new RegExp([...paths.keys()].join("|"), "g"), (path) => this.workspace.path(paths.get(path)));
  }
}
