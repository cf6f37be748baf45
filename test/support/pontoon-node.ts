import { inspect } from "node:util";
import { pontoonCommand } from "../../migration/rehearsal/pontoon-command.ts";
import { LOOPBACK } from "../../migration/rehearsal/ports.ts";
import { Service } from "../../migration/rehearsal/service.ts";
import type { Workspace } from "../../migration/rehearsal/workspace.ts";
import type { Logger } from "../../src/base/logger.ts";
import { Settings } from "../../src/base/settings.ts";
import type { PluginFactory } from "../../src/node/plugin.ts";
import { type RunningRoles, startRoles } from "../../src/node/roles.ts";

/** An undefined value leaves the key out. */
export type NodeProperties = Readonly<Record<string, string | undefined>>;

export interface NodeSpec {
  readonly id: number;
  /** Of the PLAINTEXT listener; for a node that is only a controller, of the quorum's. */
  readonly port: number;
  readonly properties: NodeProperties;
  readonly asProcess: boolean;
  readonly plugin?: PluginFactory;
}

/** One node of a PontoonCluster, which can be stopped and started again on the same ports and data. */
export class PontoonNode extends Service {
  readonly id: number;
  readonly host = LOOPBACK;
  readonly port: number;
  readonly address: string;
  /** `log.dirs`, unless the properties say otherwise. */
  readonly dataDir: string;
  readonly configFile: string;
  /** What it has logged, in all its runs in this process. */
  readonly lines: { level: string; msg: string; [field: string]: unknown }[] = [];
  /** Why it stopped by itself, in this process. Set it to undefined if the test expects that. */
  failure: unknown;
  readonly #spec: NodeSpec;
  #roles: RunningRoles | undefined;
  #starting: { readonly abort: AbortController; readonly done: Promise<unknown> } | undefined;
  #stopping: Promise<void> | undefined;

  constructor(workspace: Workspace, spec: NodeSpec) {
    super(workspace, `pontoon-${spec.id}`);
    this.#spec = spec;
    this.id = spec.id;
    this.port = spec.port;
    this.address = `${LOOPBACK}:${spec.port}`;
    this.dataDir = workspace.path(this.name, "data");
    const properties = Object.entries({ "node.id": String(spec.id), "log.dirs": this.dataDir, ...spec.properties });
    const entries = properties.filter(([, value]) => value !== undefined);
    this.configFile = workspace.writeProperties(`${this.name}/server.properties`, entries);
  }

  override get running() {
    return this.#roles !== undefined || super.running;
  }

  /** Of a broker that runs in this process. */
  get context() {
    if (!this.#roles?.broker) throw new Error(`${this.name} is not a broker that runs in this process`);
    return this.#roles.broker.context;
  }

  /** Of a broker that runs in this process. */
  get logs() {
    if (!this.#roles?.broker) throw new Error(`${this.name} is not a broker that runs in this process`);
    return this.#roles.broker.logs;
  }

  /** The listeners of a broker that runs in this process. */
  get servers() {
    return this.#roles?.broker?.servers ?? [];
  }

  /** Undefined unless it is a controller that runs in this process. */
  get controllerNode() {
    return this.#roles?.controllerNode;
  }

  /** Of a node that runs in this process. */
  get httpUrl() {
    return this.#roles?.httpUrl;
  }

  /** Returns once it serves. The overrides, and `asProcess`, hold for this run only. */
  async start(overrides: Record<string, string> = {}, { asProcess = this.#spec.asProcess } = {}) {
    await this.#stopping;
    if (asProcess) {
      const flags = Object.entries(overrides).flatMap(([key, value]) => ["--override", `${key}=${value}`]);
      const child = this.launch(pontoonCommand(["start", this.configFile, ...flags]));
      return child.waitForLog(`${this.name} to start`, /"msg":"started"/);
    }
    const abort = new AbortController();
    const done = startRoles({
      settings: Settings.fromFile(this.configFile, new Map(Object.entries(overrides))),
      logger: this.#logger({}),
      plugin: this.#spec.plugin,
      signal: abort.signal,
      onFatal: (error) => {
        this.failure ??= error;
        void this.stop();
      },
    }).then((roles) => {
      this.#roles = roles;
    });
    this.#starting = { abort, done: done.catch(() => {}) };
    await done;
  }

  /** With a controlled shutdown. */
  override async stop() {
    this.#starting?.abort.abort();
    await this.#starting?.done;
    this.#stopping = this.#roles?.close() ?? this.#stopping;
    this.#roles = undefined;
    await this.#stopping;
    await super.stop();
  }

  /** In a combined node, leaves the controller running, so that the last broker still has a quorum to hand over to. */
  async stopBroker() {
    await (this.#roles?.broker?.close() ?? this.stop());
  }

  override async kill() {
    if (this.#roles) throw new Error(`${this.name} runs in this process: start it as a process of its own to kill it`);
    await super.kill();
  }

  async restart(overrides?: Record<string, string>, options?: { asProcess?: boolean }) {
    await this.stop();
    await this.start(overrides, options);
  }

  #logger(context: object): Logger {
    const at = (level: string) => (fields: object, msg: string) => {
      if (level !== "debug") this.lines.push({ ...context, ...fields, level, msg });
      if (level === "error" || process.env["PONTOON_LOG"]) {
        console.error(this.name, level, msg, inspect(fields, { breakLength: Infinity }));
      }
    };
    const child = (fields: object) => this.#logger({ ...context, ...fields });
    return { debug: at("debug"), info: at("info"), warn: at("warn"), error: at("error"), child };
  }
}
