import { Redis } from "ioredis";
import { Service } from "../../migration/rehearsal/service.ts";
import type { Workspace } from "../../migration/rehearsal/workspace.ts";

/** A real redis-server on loopback, and a client of it. It saves only when told to. */
export class RedisServer extends Service {
  readonly port: number;
  readonly url: string;
  readonly client: Redis;

  static async start(workspace: Workspace) {
    const server = new RedisServer(workspace, await workspace.ports.take());
    await server.start();
    return server;
  }

  private constructor(workspace: Workspace, port: number) {
    super(workspace, "redis");
    this.port = port;
    this.url = `redis://127.0.0.1:${port}`;
    this.client = new Redis(this.url, { lazyConnect: true, retryStrategy: () => 20, maxRetriesPerRequest: null });
    this.client.on("error", () => {});
  }

  async start() {
    const args = ["--bind", "127.0.0.1", "--port", String(this.port), "--save", ""];
    await this.launch({ program: "redis-server", args }).waitForLog("Redis to start", /Ready to accept connections/);
  }
}
