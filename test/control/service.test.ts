import assert from "node:assert/strict";
import { METHODS, PROTO, SERVICE_NAME } from "../../migration/phases/service-messages.ts";
import { systemClock } from "../../src/base/clock.ts";
import { silentLogger } from "../../src/base/logger.ts";
import { ControlClient } from "../../src/control/client.ts";
import { startControlServer } from "../../src/control/server.ts";
import { serverStream } from "../../src/control/service.ts";

describe("a server stream", () => {
  it("produces only a little ahead of its reader, and stops when the reader leaves", async () => {
    let produced = 0;
    let stop: () => void;
    const stopped = new Promise((resolve) => {
      stop = resolve;
    });
    const flood = serverStream(METHODS.WatchStatus, async function* () {
      try {
        for (; produced < 1_000; produced++) yield { status: { activity: "x".repeat(100_000) } };
      } finally {
        stop();
      }
    });
    const server = await startControlServer({
      address: { host: "127.0.0.1", port: 0 },
      configKey: "pontoon.control.listener",
      services: [{ name: SERVICE_NAME, proto: PROTO, methods: [flood] }],
      activeControlAddress: () => undefined,
      logger: silentLogger,
    });
    try {
      const client = new ControlClient({ addresses: [{ host: "127.0.0.1", port: server.port }], clock: systemClock });
      let read = 0;
      for await (const _ of client.stream(METHODS.WatchStatus, {}, Number.POSITIVE_INFINITY)) {
        if (++read === 50) break;
      }
      await stopped;
      assert.ok(produced < 150, `${produced} were produced for ${read} that were read`);
    } finally {
      await server.close();
    }
  });
});
