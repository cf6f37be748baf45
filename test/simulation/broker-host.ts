import { EffectiveSettings } from "../../src/admin/effective-settings.ts";
import { OperatorError } from "../../src/base/errors.ts";
import { Settings } from "../../src/base/settings.ts";
import { randomUuid } from "../../src/base/uuid.ts";
import { Broker } from "../../src/broker/broker.ts";
import { observeLog } from "../../src/broker/metadata-source.ts";
import { EMPTY_IMAGE } from "../../src/metadata/image.ts";
import { dispatcher } from "../../src/network/dispatch.ts";
import { batchesIn, recordsOf } from "../../src/protocol/record-batch.ts";
import { accessConfigOf } from "../../src/security/config.ts";
import { META_FILE } from "../../src/storage/data-directory.ts";
import { replaceFile } from "../../src/storage/files.ts";
import { parseStoreSettings } from "../../src/storage/log-config.ts";
import { type LogStore, openLogStore } from "../../src/storage/log-store.ts";
import { inlineWorkers } from "../support/inline-workers.ts";
import { DATA_DIRECTORY, LOG_DIRECTORY } from "../support/simulation/voter-files.ts";
import { CLUSTER_ID, PROPERTIES } from "./cluster.ts";
import { BROKER_PORT, Host } from "./host.ts";
import { LegacyBroker } from "./legacy/broker.ts";
import type { Process } from "./process.ts";

export type BrokerKind = "legacy" | "pontoon";

/** Runs a model of a legacy broker or the production broker, on one data directory that the production store keeps. */
export class BrokerHost extends Host {
  /** What the next process will be. */
  installed: BrokerKind = "legacy";
  /** What the latest process is. */
  kind: BrokerKind = "legacy";
  /** What the latest process believes. */
  leads: (topicName: string, index: number) => boolean = () => false;
  readonly #lockId = randomUuid(this.world.random);
  readonly #settings = new EffectiveSettings(this.id, PROPERTIES);
  #leave: () => Promise<void> = async () => {};
  #leaving: Promise<void> | undefined;

  /** By offset, as the files have them, whether or not a process runs. */
  valuesOf(topicName: string, index: number) {
    const directory = `${DATA_DIRECTORY}/${topicName}-${index}`;
    const segments = this.disk.list(directory).filter((name) => name.endsWith(".log"));
    const batches = segments.flatMap((name) => [...batchesIn(this.disk.content(`${directory}/${name}`))]);
    return new Map(batches.map((batch) => [batch.baseOffset, String(recordsOf(batch)[0].value)]));
  }

  protected override boot(process: Process) {
    // As `migrate broker` does.
    if (this.kind === "legacy") this.disk.removeInBackground(LOG_DIRECTORY);
    this.kind = this.installed;
    this.#leaving = undefined;
    this.world.note(this.name, `starts as a ${this.kind} broker`);
    const logs = this.#openLogs(process);
    if (this.kind === "pontoon") return this.#bootPontoon(process, logs);
    const broker = new LegacyBroker(this, process, logs);
    this.leads = (topicName, index) => broker.replicas.get(topicName, index)?.isLeader === true;
    this.#leave = () => broker.leave();
  }

  protected override shutDown() {
    this.#leaving ??= this.#leave();
    return this.#leaving;
  }

  #openLogs(process: Process) {
    const { disk } = this;
    return openLogStore({
      ...{ ...process.surroundings, nodeId: this.id, clusterId: CLUSTER_ID, source: "the simulation", disk },
      directories: [DATA_DIRECTORY],
      mayReturnToZooKeeper: true,
      compacts: false,
      settings: parseStoreSettings((key) => this.#settings.brokerValue(EMPTY_IMAGE, key)),
      takeDirectory({ path }) {
        disk.makeDirectory(path);
        replaceFile(disk, `${path}/${META_FILE}`, "version=0\n");
        return { path, close() {} };
      },
    });
  }

  #bootPontoon(process: Process, logs: LogStore) {
    const { world, id: nodeId } = this;
    const starting = new AbortController();
    const onFatal = (error: unknown) => {
      if (!process.isAlive || starting.signal.aborted) return;
      const isExpected =
        error instanceof OperatorError && /no longer broker|refused broker|No controller/.test(error.message);
      if (!isExpected) return world.fail(error);
      world.note(this.name, `exits: ${error.message}`);
      this.kill();
    };
    const common = { ...process.surroundings, nodeId, clusterId: CLUSTER_ID, voters: world.voters, onFatal };
    const observing = { ...common, ...world.tuning, directory: DATA_DIRECTORY, disk: this.disk };
    const broker = new Broker({
      ...{ ...common, logs, settings: this.#settings, rack: null, lockId: this.#lockId, checkHistory() {} },
      interBrokerListenerName: "PLAINTEXT",
      workers: inlineWorkers,
      access: accessConfigOf(new Settings(PROPERTIES, "the simulation")),
      advertised: [{ name: "PLAINTEXT", host: this.name, port: BROKER_PORT, securityProtocol: 0 }],
      openMetadata: (onImage) =>
        observeLog(observing, (image, delta) => {
          world.judge((invariants) => invariants.imageSeen(image));
          onImage(image, delta);
        }),
    });
    let isServing = false;
    const started = broker.start(starting.signal, () => {
      const dispatch = dispatcher(broker.routes("PLAINTEXT"));
      world.network.listen(process, BROKER_PORT, (frame, peer) => served.then(() => dispatch(frame, peer)));
    });
    const served = new Promise<void>((resolve) => {
      started.then(() => {
        isServing = true;
        resolve();
      }, onFatal);
    });
    this.leads = (name, index) => broker.context.image().topics.get(name)?.partitions.get(index)?.leader === nodeId;
    this.#leave = async () => (isServing ? broker.leave() : starting.abort());
  }
}
