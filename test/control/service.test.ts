import assert from "node:assert/strict";
import { METHODS, SERVICE_NAME } from "../../migration/phases/service-messages.ts";
import { systemClock } from "../../src/base/clock.ts";
import { ControlClient } from "../../src/control/client.ts";
import { READS_CLUSTER, serverStream } from "../../src/control/service.ts";
import { serveOpenly } from "../support/control.ts";

describe("a server stream", () => {
  it("produces only a little ahead of its reader, and stops when the reader leaves", async () => {
    let produced = 0;
    let stop: () => void;
    const stopped = new Promise((resolve) => {
      stop = resolve;
    });
    const flood = serverStream(METHODS.WatchStatus, READS_CLUSTER, async function* () {
      try {
        for (; produced < 1_000; produced++) yield { status: { activity: "x".repeat(100_000) } };
      } finally {
        stop();
      }
    });
    const server = await serveOpenly([{ name: SERVICE_NAME, methods: [flood] }]);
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
