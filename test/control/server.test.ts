import assert from "node:assert/strict";
import { once } from "node:events";
import { createRequire } from "node:module";
import { status as Code, credentials, makeGenericClientConstructor } from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";
import { service as healthService } from "grpc-health-check";
import { METHODS, SERVICE_NAME } from "../../migration/phases/service-messages.ts";
import { OperatorError } from "../../src/base/errors.ts";
import { serveOpenly } from "../support/control.ts";
import { ScriptedQuorum } from "../support/scripted-migration.ts";
import { waitFor } from "../support/wait.ts";

describe("the control server, as any gRPC client sees it", () => {
  let quorum: ScriptedQuorum;
  let clients = [];
  beforeEach(async () => {
    quorum = await ScriptedQuorum.start(2);
  });
  afterEach(async () => {
    for (const client of clients) client.close();
    clients = [];
    await quorum.close();
  });

  function stub(definition, index = 0) {
    const Stub = makeGenericClientConstructor(definition, "Stub");
    const client = new Stub(quorum.control(index), credentials.createInsecure(), { "grpc.enable_http_proxy": 0 });
    clients.push(client);
    return client;
  }
  const call = (client, method, request = {}) =>
    new Promise((resolve) => client[method](request, (error, response) => resolve(error ?? response)));

  it("is healthy on a standby too, and knows no other service", async () => {
    const health = stub(healthService, 1);
    assert.equal((await call(health, "Check", { service: "" })).status, "SERVING");
    assert.equal((await call(health, "Check", { service: SERVICE_NAME })).status, "SERVING");
    assert.equal((await call(health, "Check", { service: "other" })).code, Code.NOT_FOUND);
  });

  it("lists and describes its services by reflection", async () => {
    const file = "@grpc/reflection/build/proto/grpc/reflection/v1/reflection.proto";
    const proto = loadSync(createRequire(import.meta.url).resolve(file));
    const stream = stub(proto["grpc.reflection.v1.ServerReflection"]).ServerReflectionInfo();
    stream.write({ listServices: "*" });
    stream.end({ fileContainingSymbol: SERVICE_NAME });
    const [listed, described] = await stream.toArray();
    const names = listed.listServicesResponse.service.map(({ name }) => name);
    assert.deepEqual(names, [SERVICE_NAME]);
    assert.ok(described.fileDescriptorResponse.fileDescriptorProto[0].includes("FinalizeMigration"));
  });

  it("names the active controller from a standby, or says that it is unknown", async () => {
    const standby = stub(METHODS, 1);
    const redirect = await call(standby, "GetStatus");
    assert.equal(redirect.code, Code.UNAVAILABLE);
    assert.deepEqual(redirect.metadata.get("pontoon-active-controller"), [quorum.control(0)]);
    quorum.active = undefined;
    assert.deepEqual((await call(standby, "GetStatus")).metadata.get("pontoon-active-controller"), ["unknown"]);
  });

  it("sends a refusal as FAILED_PRECONDITION, with the fix in a trailer", async () => {
    quorum.onCommand = () => Promise.reject(new OperatorError("Broker 1 is legacy.", "Upgrade it.", "refused"));
    const { code, details, metadata } = await call(stub(METHODS), "FinalizeMigration");
    assert.deepEqual([code, details], [Code.FAILED_PRECONDITION, "Broker 1 is legacy."]);
    assert.equal(metadata.get("pontoon-fix-bin").toString(), "Upgrade it.");
  });

  it("turns away watchers past the limit, and admits one when another leaves", async () => {
    const client = stub(METHODS);
    const watch = async () => {
      const stream = client.WatchStatus({}).on("error", () => {});
      await once(stream, "data");
      return stream;
    };
    const streams = await Promise.all(Array.from({ length: 32 }, watch));
    await assert.rejects(watch(), /32 callers already watch/);
    streams[0].cancel();
    await waitFor("a free place", watch);
  });

  it("says which key to change when its port is in use", async () => {
    const second = serveOpenly([], { address: { host: "127.0.0.1", port: quorum.servers[0].port } });
    await assert.rejects(second, {
      name: "OperatorError",
      message: /pontoon\.control\.listener\): the port is in use/,
    });
  });
});
