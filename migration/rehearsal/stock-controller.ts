import { javaCommand } from "./java.ts";
import type { KafkaRelease } from "./release.ts";
import { Service } from "./service.ts";
import type { Workspace } from "./workspace.ts";

/** Apache Kafka as a KRaft controller. */
export class StockController extends Service {
  readonly id: number;
  readonly file: string;
  readonly #release: KafkaRelease;

  constructor(workspace: Workspace, id: number, release: KafkaRelease, file: string) {
    super(workspace, `kafka-controller-${id}`);
    this.id = id;
    this.file = file;
    this.#release = release;
  }

  async start(): Promise<void> {
    const child = this.launch(javaCommand(this.#release, "kafka.Kafka", [this.file]));
    await child.waitForLog(`controller ${this.id} to start`, /Kafka Server started/);
  }
}
