import { MemoryDisk } from "../support/memory-disk.ts";
import { Process } from "./process.ts";
import type { World } from "./world.ts";

export const BROKER_PORT = 9092;

/** A machine with a disk, which runs one process at a time and starts another some time after each exit. */
export abstract class Host {
  process: Process | undefined;
  disk: MemoryDisk;
  #startsAtMs = 0;

  constructor(
    readonly id: number,
    readonly name: string,
    readonly world: World,
  ) {
    this.disk = this.newDisk();
    world.repeat(400, () => {
      if (this.process || world.timeline.nowMs < this.#startsAtMs) return;
      this.disk.restart();
      this.process = new Process(name, world);
      this.boot(this.process);
    });
  }

  kill(downMs = 0) {
    this.process?.kill();
    this.process = undefined;
    this.#startsAtMs = this.world.timeline.nowMs + downMs;
  }

  /** Asks the process to end, as SIGTERM does. */
  stop(downMs = 0) {
    const { process } = this;
    process?.run(() => process.spawn(this.shutDown().then(() => process.isAlive && this.kill(downMs))));
  }

  protected abstract boot(process: Process): void;

  /** Safe to repeat. */
  protected abstract shutDown(): Promise<void>;

  protected newDisk() {
    const { random, maxSyncMs } = this.world;
    return new MemoryDisk((action) => this.process?.clock.after(1 + random.below(maxSyncMs), action));
  }
}
