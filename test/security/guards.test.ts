import assert from "node:assert/strict";
import { gatewayDispatch } from "../../migration/legacy/gateway.ts";
import { LOOPBACK } from "../../migration/rehearsal/ports.ts";
import { AclTable } from "../../src/metadata/acls.ts";
import { EMPTY_IMAGE } from "../../src/metadata/image.ts";
import { type Client, tcpDial } from "../../src/network/client.ts";
import { dispatcher, type Route, route } from "../../src/network/dispatch.ts";
import { userPrincipal } from "../../src/network/identity.ts";
import { errorNameOf } from "../../src/protocol/error-codes.ts";
import { readResponseHeader, writeRequestHeader } from "../../src/protocol/headers.ts";
import { CreateTopics } from "../../src/protocol/messages/create-topics.ts";
import { DeleteTopics } from "../../src/protocol/messages/delete-topics.ts";
import { Envelope } from "../../src/protocol/messages/envelope.ts";
import { Fetch } from "../../src/protocol/messages/fetch.ts";
import { ListOffsets } from "../../src/protocol/messages/list-offsets.ts";
import { Metadata } from "../../src/protocol/messages/metadata.ts";
import { Produce } from "../../src/protocol/messages/produce.ts";
import { Reader } from "../../src/protocol/reader.ts";
import { Writer } from "../../src/protocol/writer.ts";
import { senderOf } from "../../src/security/forwarding.ts";
import { BROKER_GUARDS, CONTROLLER_GUARDS, type Guards, guarded } from "../../src/security/guards/guarded.ts";
import { authorizerOn } from "../support/acls.ts";
import { batchOf } from "../support/batches.ts";
import { errorOf } from "../support/controller.ts";
import { testPeer } from "../support/peer.ts";
import { PontoonCluster } from "../support/pontoon-cluster.ts";
import { waitFor } from "../support/wait.ts";
import {
  addAcls,
  GUARDED,
  type GuardedCluster,
  Logins,
  loginOf,
  removeAclsOf,
  startGuarded,
  usersListener,
} from "./guarded-cluster.ts";
import { askAbout, SAMPLES } from "./sample-requests.ts";
import { WhoAmI } from "./secured-listener.ts";

/** SaslHandshake, ApiVersions and SaslAuthenticate come before anyone is known. */
const OPEN_KEYS = [17, 18, 36];
/** They refuse nobody, and show a caller without ACLs nothing that is protected. */
const FILTERED = /^(ListGroups|ListTransactions|(Renew|Expire|Describe)DelegationToken)$/;

function frameOf(api, request, apiVersion = api.versions.max) {
  const writer = new Writer();
  writeRequestHeader(writer, api, { apiVersion, correlationId: 1, clientId: "test" });
  api.request.write(writer, request, apiVersion);
  return writer.finish();
}

async function assertRefusesEverything(client: Client, guards: Guards, topicIds: string[]) {
  for (const [key, { max: version }] of await client.versions()) {
    if (OPEN_KEYS.includes(key)) continue;
    const { api } = guards.get(key) ?? assert.fail(`API ${key} has no guard in src/security/guards`);
    assert.ok(SAMPLES[api.name], `${api.name} has no sample request`);
    const shown = (await askAbout(client, api, { user: "nobody", version, topicIds })).flat();
    if (FILTERED.test(api.name)) assert.deepEqual(shown, []);
    else assert.match(shown.join(), /AUTHORIZATION_FAILED|uthorizedOperations=0$/, `${api.name} refused nothing`);
  }
}

describe("a broker with an authorizer", () => {
  let guardedCluster: GuardedCluster;
  let root: Client;
  let topicIds: string[];
  const write = (...names: string[]) => ({
    acks: -1,
    timeoutMs: 5_000,
    topicData: names.map((name) => ({ name, partitionData: [{ records: batchOf([{ value: "v" }]) }] })),
  });
  const endOf = async (name: string) =>
    (await root.call(ListOffsets, { replicaId: -1, topics: [{ name, partitions: [{ timestamp: -1n }] }] })).topics[0]
      .partitions[0].offset;

  before(async () => {
    guardedCluster = await startGuarded(["nobody", "alice"]);
    root = guardedCluster.root;
    topicIds = [await guardedCluster.cluster.createTopic("t"), await guardedCluster.cluster.createTopic("u")];
  });
  afterEach(() => removeAclsOf(root, "alice"));
  after(() => guardedCluster?.close());

  it("has a guard for every API that it advertises, and refuses each to a user without ACLs", async () => {
    await assertRefusesEverything(await guardedCluster.as("nobody"), BROKER_GUARDS, topicIds);
    const denial = guardedCluster.cluster.broker(1).lines.find(({ resource }) => resource === "TOPIC:t");
    assert.deepEqual([denial.msg, denial.principal, denial.host], ["denied access", "User:nobody", LOOPBACK]);
  });

  it("writes the allowed part of a request, and hangs up on a denial that acks=0 could not report", async () => {
    await addAcls(root, "ALLOW User:alice WRITE TOPIC t");
    const [alice, before] = [await guardedCluster.as("alice"), await endOf("t")];
    const { responses } = await alice.call(Produce, write("u", "t"));
    const errors = responses.map(({ name, partitionResponses }) => `${name} ${errorOf(partitionResponses[0])}`);
    assert.deepEqual(errors.sort(), ["t NONE", "u TOPIC_AUTHORIZATION_FAILED"]);
    for (const names of [["u"], ["t", "u"]]) {
      await assert.rejects(alice.call(Produce, { ...write(...names), acks: 0 }), /closed the connection/);
    }
    assert.deepEqual([await endOf("t"), await endOf("u")], [before + 2n, 0n]);
  });

  it("follows the ACLs within a fetch session, whose requests name no topic", async () => {
    const alice = await guardedCluster.as("alice");
    await root.call(Produce, write("t"));
    const topics = [{ topicId: topicIds[0], partitions: [{ partitionMaxBytes: 1_000 }] }];
    const { sessionId } = await alice.call(Fetch, { sessionEpoch: 0, topics });
    const fetch = async (sessionEpoch: number) => {
      const [partition] = (await alice.call(Fetch, { sessionId, sessionEpoch })).responses[0].partitions;
      return [errorOf(partition), partition.records.length > 0];
    };
    assert.deepEqual(await fetch(1), ["TOPIC_AUTHORIZATION_FAILED", false]);
    await addAcls(root, "ALLOW User:alice READ TOPIC t");
    assert.deepEqual(await fetch(2), ["NONE", true]);
    await removeAclsOf(root, "alice");
    assert.deepEqual(await fetch(3), ["TOPIC_AUTHORIZATION_FAILED", false]);
  });

  it("creates a topic on first use only for a user who may create it", async () => {
    await addAcls(root, "ALLOW User:alice DESCRIBE TOPIC auto...", "ALLOW User:alice CREATE TOPIC auto-yes");
    const alice = await guardedCluster.as("alice");
    const ask = async () =>
      (await alice.call(Metadata, { topics: [{ name: "auto-yes" }, { name: "auto-no" }] })).topics;
    const topics = await waitFor("the topic", async () => (await ask())[0].errorCode === 0 && ask());
    assert.deepEqual(topics.map(errorOf), ["NONE", "TOPIC_AUTHORIZATION_FAILED"]);
    assert.ok(!guardedCluster.cluster.image().topics.has("auto-no"));
  });

  it("deletes no topic for a user who has every right on the cluster and none on the topic", async () => {
    await addAcls(root, "ALLOW User:alice ALL CLUSTER kafka-cluster");
    const { responses } = await (await guardedCluster.as("alice")).call(DeleteTopics, {
      topics: [{ topicId: topicIds[1] }],
    });
    assert.deepEqual([responses[0].name, errorOf(responses[0])], [null, "TOPIC_AUTHORIZATION_FAILED"]);
  });

  it("has its controller judge a forwarded request by the client's principal and address", async () => {
    await addAcls(
      root,
      "ALLOW User:alice CREATE TOPIC sent 10.0.0.1",
      "ALLOW User:alice CREATE TOPIC sent 0:0:0:0:0:0:0:1",
    );
    const controller = tcpDial("test")({ host: LOOPBACK, port: guardedCluster.cluster.controllers[0].port });
    const topics = [{ name: "sent", numPartitions: 1, replicationFactor: 1 }];
    const requestData = frameOf(CreateTopics, { topics, validateOnly: true });
    const forward = async (user: string, host: string, more = {}) => {
      const sender = senderOf({ principal: userPrincipal(user), host });
      const { errorCode, responseData } = await controller.call(Envelope, { requestData, ...sender, ...more });
      if (!responseData) return errorNameOf(errorCode);
      const reader = new Reader(responseData);
      readResponseHeader(reader, CreateTopics, CreateTopics.versions.max);
      return errorOf(CreateTopics.response.read(reader, CreateTopics.versions.max).topics[0]);
    };
    try {
      assert.deepEqual([await forward("alice", "10.0.0.1"), await forward("alice", "::1")], ["NONE", "NONE"]);
      assert.equal(await forward("alice", "10.0.0.2"), "TOPIC_AUTHORIZATION_FAILED");
      assert.equal(await forward("nobody", "10.0.0.1"), "TOPIC_AUTHORIZATION_FAILED");
      for (const requestPrincipal of [null, Buffer.from([0, 9, 1])]) {
        assert.equal(await forward("", "10.0.0.1", { requestPrincipal }), "PRINCIPAL_DESERIALIZATION_FAILURE");
      }
      assert.equal(await forward("alice", "", { clientHostAddress: Buffer.alloc(3) }), "INVALID_REQUEST");
    } finally {
      controller.close();
    }
  });
});

describe("a broker with an authorizer, under a controller that has none", () => {
  it("forwards nothing for a user whom it denies", async () => {
    const { as, cluster, close } = await startGuarded(["nobody"], {
      controllerProperties: { "authorizer.class.name": undefined },
    });
    try {
      const topics = [{ name: "t", numPartitions: 1, replicationFactor: 1 }];
      const [result] = (await (await as("nobody")).call(CreateTopics, { topics })).topics;
      assert.deepEqual([errorOf(result), cluster.image().topics.size], ["TOPIC_AUTHORIZATION_FAILED", 0]);
    } finally {
      await close();
    }
  });
});

describe("a quorum with an authorizer, whose nodes are not super users", () => {
  const logins = new Logins();
  let cluster: PontoonCluster;
  let root: Client;
  const loggingInAs = (user: string) => ({
    ...GUARDED,
    "super.users": "User:root",
    "pontoon.quorum.users": "User:voter",
    "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:SASL_PLAINTEXT",
    "sasl.mechanism.controller.protocol": "PLAIN",
    "sasl.enabled.mechanisms": "PLAIN",
    "listener.name.controller.plain.sasl.jaas.config": loginOf(user).replace(
      ";",
      usersListener(["voter", "broker", "nobody"])["listener.name.users.plain.sasl.jaas.config"].replace(
        /.*required/,
        "",
      ),
    ),
  });

  before(async () => {
    const options = { controllerProperties: loggingInAs("voter"), properties: loggingInAs("broker") };
    cluster = await PontoonCluster.start({ brokers: 0, controllers: 3, ...options });
    await waitFor("a leader", () => cluster.image().features.size > 0);
    root = await logins.to(cluster.activeController().port, "root");
  });
  after(async () => {
    logins.close();
    await cluster?.close();
  });

  it("has a guard for every API that it advertises, and refuses each to a user without ACLs", async () => {
    await assertRefusesEverything(await logins.to(cluster.activeController().port, "nobody"), CONTROLLER_GUARDS, []);
  });

  it("gives its voters nothing but the Raft APIs", async () => {
    const voter = await logins.to(cluster.activeController().port, "voter");
    assert.equal(
      errorOf((await voter.call(CreateTopics, { topics: [{ name: "t" }] })).topics[0]),
      "TOPIC_AUTHORIZATION_FAILED",
    );
  });

  it("forms again after every voter has restarted, and still denies what it denied", async () => {
    await addAcls(root, "ALLOW User:* CREATE TOPIC shared", "DENY User:nobody CREATE TOPIC shared");
    await Promise.all(cluster.controllers.map((node) => node.stop()));
    await Promise.all(cluster.controllers.map((node) => node.start()));
    const request = { topics: [{ name: "shared", numPartitions: 0, replicationFactor: 1 }] };
    const answerTo = (user: string) =>
      waitFor("an answer", async () => {
        const client = await logins.to(cluster.activeController().port, user);
        const error = errorOf((await client.call(CreateTopics, request)).topics[0]);
        return error !== "NOT_CONTROLLER" && error;
      });
    assert.deepEqual(
      [await answerTo("nobody"), await answerTo("broker")],
      ["TOPIC_AUTHORIZATION_FAILED", "INVALID_PARTITIONS"],
    );
    root = await logins.to(cluster.activeController().port, "root");
  });

  it("tells a broker what it lacks, and needs no more of it than ClusterAction", async () => {
    const broker = await cluster.addBroker();
    await assert.rejects(broker.start({ "initial.broker.registration.timeout.ms": "300" }), /needs ClusterAction/);
    await addAcls(
      root,
      "ALLOW User:broker CLUSTER_ACTION CLUSTER kafka-cluster",
      "ALLOW User:ANONYMOUS ALL TOPIC mine",
    );
    await broker.start();
    broker.context.autoCreateTopic("__consumer_offsets");
    await cluster.client(broker.id).call(Metadata, { topics: [{ name: "mine" }] });
    await waitFor("both topics", () => cluster.image().topics.size === 2);
  });
});

describe("guarded routes", () => {
  const guarding = (acls: AclTable | undefined) => ({
    authorizer: authorizerOn(() => acls, { "super.users": "User:root", "allow.everyone.if.no.acl.found": "true" }),
    guards: BROKER_GUARDS,
    image: () => EMPTY_IMAGE,
    createsTopics: () => false,
  });
  const routes = [route(WhoAmI, () => ({})), route(Metadata, () => ({}))];
  const root = testPeer({ principal: userPrincipal("root") });

  it("serve an API that has no guard to super users only", async () => {
    const dispatch = dispatcher(guarded(routes, guarding(AclTable.EMPTY)));
    await assert.rejects(dispatch(frameOf(WhoAmI, {}), testPeer()), /no ACL can allow/);
    assert.ok(await dispatch(frameOf(WhoAmI, {}), root));
    assert.ok(await dispatch(frameOf(Metadata, {}), testPeer()));
  });

  it("serve super users only until the ACLs are loaded", async () => {
    const dispatch = dispatcher(guarded(routes, guarding(undefined)));
    await assert.rejects(dispatch(frameOf(Metadata, {}), testPeer()), /not loaded yet/);
    assert.ok(await dispatch(frameOf(Metadata, {}), root));
  });

  it("are the routes themselves when there is no authorizer", () => {
    assert.deepEqual(guarded(routes, { ...guarding(undefined), authorizer: undefined }), routes);
  });

  it("cover every API of the gateway", () => {
    const keys = new Set<number>();
    const protect = (given: readonly Route[]) => {
      for (const { key } of given) keys.add(key);
      return [...given];
    };
    gatewayDispatch({
      listenerName: "ANY",
      isForBrokers: true,
      node: { nodeId: 1, voters: [], listenerName: "CONTROLLER" },
      dial: tcpDial("test"),
      protect,
      acting: () => undefined,
    });
    assert.ok(keys.has(Metadata.key) && keys.has(Envelope.key));
    assert.deepEqual(
      [...keys].filter((key) => !BROKER_GUARDS.has(key)),
      [],
    );
  });
});
