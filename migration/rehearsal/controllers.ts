import { invariant } from "../../src/base/errors.ts";
import type { SwapTarget } from "../preflight/broker-guards.ts";
import type { KafkaBroker } from "./broker.ts";
import { pontoonCommand, pontoonJson, runPontoon } from "./pontoon-command.ts";
import { LOOPBACK } from "./ports.ts";
import { Service } from "./service.ts";
import type { RunResult, Workspace } from "./workspace.ts";

/** The quorum, gRPC, the console, and a gateway for each of up to three broker listeners. */
const PORTS_PER_CONTROLLER = 6;

type Overrides = Readonly<Record<string, string>>;

export interface ControllersOptions {
  /** Three by default. */
  readonly count?: number;
  /** Passed to every `pontoon start` as `--override key=value`. */
  readonly overrides?: Overrides;
}

export interface ControllerSpec {
  readonly id: number;
  readonly file: string;
  readonly controlAddress: string;
}

interface InitOutput {
  readonly clusterId: string;
  readonly controllers: readonly ControllerSpec[];
}

/** A `pontoon start FILE` process. */
export class PontoonController extends Service {
  readonly id: number;
  readonly file: string;
  readonly controlAddress: string;
  readonly #overrides: Overrides;

  constructor(workspace: Workspace, { id, file, controlAddress }: ControllerSpec, overrides: Overrides = {}) {
    super(workspace, `controller-${id}`);
    this.id = id;
    this.file = file;
    this.controlAddress = controlAddress;
    this.#overrides = overrides;
  }

  /** Returns once it listens, which is before any election. These overrides hold for this run only. */
  async start(overrides: Overrides = {}): Promise<void> {
    const settings = Object.entries({ ...this.#overrides, ...overrides });
    const flags = settings.flatMap(([key, value]) => ["--override", `${key}=${value}`]);
    const child = this.launch(pontoonCommand(["start", this.file, ...flags]));
    await child.waitForLog(`controller ${this.id} to start`, /"msg":"started"/);
  }

  async restart(overrides: Overrides = {}): Promise<void> {
    await this.stop();
    await this.start(overrides);
  }
}

/** A quorum of controllers, configured by `pontoon migrate init`. */
export class Controllers {
  readonly clusterId: string;
  readonly nodes: readonly PontoonController[];
  /** The value for `--control`. */
  readonly control: string;
  readonly #workspace: Workspace;

  /** Writes the controllers' files from a running broker's, and starts nothing. */
  static async init(
    workspace: Workspace,
    brokerConfigFile: string,
    { count = 3, overrides }: ControllersOptions = {},
  ): Promise<Controllers> {
    const addresses: string[] = [];
    while (addresses.length < count) addresses.push(`${LOOPBACK}:${await workspace.ports.take(PORTS_PER_CONTROLLER)}`);
    const out = workspace.path(workspace.uniqueName("controllers"));
    const flags = ["--config", brokerConfigFile, "--controllers", addresses.join(), "--out", out];
    const { clusterId, controllers } = await pontoonJson<InitOutput>(workspace, ["migrate", "init", ...flags]);
    const nodes = controllers.map((spec) => new PontoonController(workspace, spec, overrides));
    return new Controllers(workspace, clusterId, nodes);
  }

  private constructor(workspace: Workspace, clusterId: string, nodes: readonly PontoonController[]) {
    this.#workspace = workspace;
    this.clusterId = clusterId;
    this.nodes = nodes;
    this.control = nodes.map((node) => node.controlAddress).join();
  }

  node(id: number): PontoonController {
    const node = this.nodes.find((candidate) => candidate.id === id);
    invariant(node, `the quorum has a controller ${id}`);
    return node;
  }

  /** Starts those that are not running. */
  async start(): Promise<void> {
    await Promise.all(this.nodes.filter((node) => !node.running).map((node) => node.start()));
  }

  async stop(): Promise<void> {
    await Promise.all(this.nodes.map((node) => node.stop()));
  }

  async kill(): Promise<void> {
    await Promise.all(this.nodes.map((node) => node.kill()));
  }

  /** Runs a `pontoon` command against this quorum, and leaves the exit code to the caller. */
  run(...args: string[]): Promise<RunResult> {
    return runPontoon(this.#workspace, [...args, "--control", this.control]);
  }

  /** Like `run` with `--json`, but returns the parsed output, and fails unless the exit code is 0. */
  json<Output>(...args: string[]): Promise<Output> {
    return pontoonJson(this.#workspace, [...args, "--control", this.control]);
  }

  /** Runs `migrate broker` for a stopped broker, and returns the file to start it on. Each call writes a new one. */
  async migrateBroker(broker: KafkaBroker, to: SwapTarget): Promise<string> {
    const out = this.#workspace.path(`${this.#workspace.uniqueName(`${broker.name}/${to}`)}.properties`);
    await this.json("migrate", "broker", "--config", broker.configFile, "--to", to, "--out", out, "--yes");
    return out;
  }

  /** The controller that `migrate status` names as active. */
  async active(): Promise<PontoonController> {
    const { activeController } = await this.json<{ activeController: number }>("migrate", "status");
    return this.node(activeController);
  }
}
