import assert from "node:assert/strict";
import type { Client } from "../../src/network/client.ts";
import { CreateAcls, DeleteAcls, DescribeAcls } from "../../src/protocol/messages/acls.ts";
import { AlterClientQuotas, DescribeClientQuotas } from "../../src/protocol/messages/client-quotas.ts";
import {
  CreateDelegationToken,
  DescribeDelegationToken,
  ExpireDelegationToken,
  RenewDelegationToken,
} from "../../src/protocol/messages/delegation-tokens.ts";
import { DescribeConfigs } from "../../src/protocol/messages/describe-configs.ts";
import { Metadata } from "../../src/protocol/messages/metadata.ts";
import {
  AlterUserScramCredentials,
  DescribeUserScramCredentials,
} from "../../src/protocol/messages/scram-credentials.ts";
import { saltPassword } from "../../src/security/sasl/scram.ts";
import { parseAcl } from "../support/acls.ts";
import { controllerPerTest, errorOf } from "../support/controller.ts";
import { waitFor } from "../support/wait.ts";
import { ANY_ACL, addAcls, type GuardedCluster, startGuarded, TOKEN_SECRET } from "./guarded-cluster.ts";

const salting = { salt: Buffer.from("salt"), iterations: 4096 };
const creationOf = (rule: string, change = {}) => ({ ...parseAcl(rule), resourcePatternType: 3, ...change });
const part = (entityType: string, entityName: string | null) => ({ entityType, entityName });

describe("the APIs that manage access", () => {
  let guarded: GuardedCluster;
  let root: Client;
  const endOffset = () => guarded.cluster.image().endOffset;

  before(async () => {
    const controllerProperties = { "delegation.token.expiry.check.interval.ms": "50" };
    guarded = await startGuarded(["alice", "bob", "eve"], { controllerProperties });
    root = guarded.root;
  });
  after(() => guarded?.close());

  describe("for ACLs", () => {
    afterEach(() => root.call(DeleteAcls, { filters: [ANY_ACL] }));

    it("create each once, and refuse a bad one alone", async () => {
      const good = "ALLOW User:a READ TOPIC t";
      const bad = [
        { resourceType: 1 },
        { resourceType: 99 },
        { resourceType: 4 },
        { resourceName: "" },
        { resourcePatternType: 2 },
        { operation: 1 },
        { permissionType: 0 },
        { principal: "a" },
      ];
      const { results } = await root.call(CreateAcls, {
        creations: [{}, ...bad, {}].map((each) => creationOf(good, each)),
      });
      assert.deepEqual(results.map(errorOf), ["NONE", ...bad.map(() => "INVALID_REQUEST"), "NONE"]);
      const before = endOffset();
      await addAcls(root, good);
      assert.equal(endOffset(), before);
      const { resources } = await root.call(DescribeAcls, ANY_ACL);
      assert.deepEqual(
        resources.map(({ resourceName, acls }) => [resourceName, acls.length]),
        [["t", 1]],
      );
    });

    it("delete what overlapping filters match, and report it under each", async () => {
      await addAcls(root, "ALLOW User:a READ TOPIC t", "ALLOW User:b READ TOPIC t...", "ALLOW User:a READ GROUP g");
      const filters = [
        { ...ANY_ACL, resourceTypeFilter: 2, resourceNameFilter: "t", patternTypeFilter: 2 },
        { ...ANY_ACL, principalFilter: "User:b" },
        { ...ANY_ACL, operation: 99 },
      ];
      const { filterResults } = await root.call(DeleteAcls, { filters });
      const outcomes = filterResults.map((result) => `${errorOf(result)} ${result.matchingAcls.length}`);
      assert.deepEqual(outcomes, ["NONE 2", "NONE 1", "INVALID_REQUEST 0"]);
      assert.equal(guarded.cluster.image().access.acls.size, 1);
    });

    it("refuse more than one batch can hold, and change nothing", async () => {
      const creations = Array.from({ length: 10_000 }, (_, index) => creationOf(`ALLOW User:a READ TOPIC t${index}`));
      const { results } = await root.call(CreateAcls, { creations });
      assert.deepEqual([...new Set(results.map(errorOf))], ["POLICY_VIOLATION"]);
      assert.equal(guarded.cluster.image().access.acls.size, 0);
    });
  });

  describe("for quotas", () => {
    const set = (entity, key = "producer_byte_rate", value = 1e9) => ({ entity, ops: [{ key, value }] });

    it("refuse a bad entity or value alone", async () => {
      const user = [part("user", "v")];
      const bad = [
        set([]),
        set([part("team", "a")]),
        set([part("user", "")]),
        set([part("user", "a"), part("user", "b")]),
        set([part("ip", "10.0.0.1"), part("user", "a")]),
        set([part("ip", "not an address")], "connection_creation_rate"),
        set([part("ip", null)]),
        ...[0, -1, 1.5, Number.NaN, 1e30].map((value) => set(user, "producer_byte_rate", value)),
        set(user, "connection_creation_rate"),
      ];
      for (const entry of bad) {
        const entries = [entry, set([part("user", "good")], "request_percentage", 0.5)];
        const reply = await root.call(AlterClientQuotas, { entries, validateOnly: true });
        assert.deepEqual(reply.entries.map(errorOf), ["INVALID_REQUEST", "NONE"], JSON.stringify(entry));
      }
      assert.equal(guarded.cluster.image().access.quotas.size, 0);
    });

    it("describe by exact name, by default and by type, strictly or not", async () => {
      const entities = [[part("user", "a")], [part("user", null)], [part("user", "a"), part("client-id", "c")]];
      await root.call(AlterClientQuotas, { entries: entities.map((entity, at) => set(entity, undefined, 1e9 + at)) });
      const found = async (matchType: number, match: string | null, strict: boolean) => {
        const reply = await root.call(DescribeClientQuotas, {
          components: [{ entityType: "user", matchType, match }],
          strict,
        });
        return reply.errorCode ? errorOf(reply) : reply.entries.map(({ values }) => values[0].value - 1e9).sort();
      };
      assert.deepEqual([await found(0, "a", false), await found(0, "a", true)], [[0, 2], [0]]);
      assert.deepEqual([await found(1, null, false), await found(2, null, true)], [[1], [0, 1]]);
      assert.equal(await found(0, null, false), "INVALID_REQUEST");
      const ops = [{ key: "producer_byte_rate", remove: true }];
      await root.call(AlterClientQuotas, { entries: entities.map((entity) => ({ entity, ops })) });
      assert.deepEqual(await found(2, null, false), []);
    });
  });

  describe("for SCRAM users", () => {
    it("let a user log in until the credential is deleted, and show only its iterations", async () => {
      const saltedPassword = await saltPassword("SCRAM-SHA-256", "hunter2", salting);
      const credential = { name: "CN=a,O=b", mechanism: 1 };
      await root.call(AlterUserScramCredentials, { upsertions: [{ ...credential, ...salting, saltedPassword }] });
      const logIn = async () =>
        (await guarded.as(credential.name, { password: "hunter2", mechanism: "SCRAM-SHA-256" })).call(Metadata, {});
      await logIn();
      const users = [credential.name, "none", "twice", "twice"].map((name) => ({ name }));
      const { results } = await root.call(DescribeUserScramCredentials, { users });
      assert.deepEqual(results.map(errorOf), ["NONE", "RESOURCE_NOT_FOUND", "DUPLICATE_RESOURCE"]);
      assert.deepEqual(results[0].credentialInfos, [{ mechanism: 1, iterations: 4096 }]);
      await root.call(AlterUserScramCredentials, { deletions: [credential] });
      await assert.rejects(logIn());
    });

    it("refuse each bad change with Kafka's code", async () => {
      const upsertion = (name: string, change = {}) => ({
        name,
        mechanism: 2,
        ...salting,
        saltedPassword: Buffer.alloc(64),
        ...change,
      });
      const { results } = await root.call(AlterUserScramCredentials, {
        deletions: [{ name: "absent", mechanism: 1 }],
        upsertions: [
          upsertion(""),
          upsertion("few", { iterations: 4095 }),
          upsertion("many", { iterations: 16_385 }),
          upsertion("unknown", { mechanism: 3 }),
          upsertion("twice"),
          upsertion("twice", { mechanism: 1 }),
        ],
      });
      assert.deepEqual(results.map(errorOf), [
        "RESOURCE_NOT_FOUND",
        ...Array(3).fill("UNACCEPTABLE_CREDENTIAL"),
        "UNSUPPORTED_SASL_MECHANISM",
        "DUPLICATE_RESOURCE",
      ]);
    });
  });

  describe("for delegation tokens", () => {
    const bob = { principalType: "User", principalName: "bob" };
    const seenBy = async (client: Client) =>
      (await client.call(DescribeDelegationToken, { owners: null })).tokens.map(({ tokenId }) => tokenId);

    it("leave a token to its owner and its renewers", async () => {
      const [alice, renewer, eve] = await Promise.all(["alice", "bob", "eve"].map((user) => guarded.as(user)));
      const token = await alice.call(CreateDelegationToken, { renewers: [bob], maxLifetimeMs: 600_000n });
      const { tokenId, hmac, issueTimestampMs, maxTimestampMs } = token;
      assert.deepEqual([token.principalName, maxTimestampMs - issueTimestampMs], ["alice", 600_000n]);
      assert.deepEqual(await Promise.all([alice, renewer, eve].map(seenBy)), [[tokenId], [tokenId], []]);
      assert.equal(
        (await renewer.call(RenewDelegationToken, { hmac, renewPeriodMs: -1n })).expiryTimestampMs,
        maxTimestampMs,
      );
      assert.equal(errorOf(await eve.call(RenewDelegationToken, { hmac })), "DELEGATION_TOKEN_OWNER_MISMATCH");
      assert.equal(errorOf(await eve.call(ExpireDelegationToken, { hmac })), "DELEGATION_TOKEN_OWNER_MISMATCH");
      await addAcls(root, "ALLOW User:eve DESCRIBE_TOKENS USER User:alice");
      assert.deepEqual(await seenBy(eve), [tokenId]);
      assert.equal(errorOf(await alice.call(ExpireDelegationToken, { hmac, expiryTimePeriodMs: -1n })), "NONE");
      assert.equal(errorOf(await alice.call(RenewDelegationToken, { hmac })), "DELEGATION_TOKEN_NOT_FOUND");
    });

    it("make one for another user only by an ACL, and none for a caller who has not logged in", async () => {
      const eve = await guarded.as("eve");
      const forBob = { ownerPrincipalType: "User", ownerPrincipalName: "bob", maxLifetimeMs: 1n };
      assert.equal(errorOf(await eve.call(CreateDelegationToken, forBob)), "DELEGATION_TOKEN_AUTHORIZATION_FAILED");
      await addAcls(root, "ALLOW User:eve CREATE_TOKENS USER User:bob");
      const { principalName, tokenRequesterPrincipalName } = await eve.call(CreateDelegationToken, forBob);
      assert.deepEqual([principalName, tokenRequesterPrincipalName], ["bob", "eve"]);
      assert.equal(errorOf(await root.call(CreateDelegationToken, {})), "DELEGATION_TOKEN_REQUEST_NOT_ALLOWED");
    });

    it("remove a token once it has expired", async () => {
      const alice = await guarded.as("alice");
      const [brief, lasting] = [
        await alice.call(CreateDelegationToken, { maxLifetimeMs: 1n }),
        await alice.call(CreateDelegationToken, {}),
      ];
      await waitFor("the token to go", async () => !(await seenBy(alice)).includes(brief.tokenId));
      assert.deepEqual(await seenBy(alice), [lasting.tokenId]);
    });
  });

  it("leave no secret in the logs or in DescribeConfigs", async () => {
    const { hmac } = await (await guarded.as("root")).call(CreateDelegationToken, {});
    const resources = [{ resourceType: 4, resourceName: "1", configurationKeys: null }];
    const { results } = await root.call(DescribeConfigs, { resources, includeSynonyms: true });
    const { brokers, controllers } = guarded.cluster;
    const told = JSON.stringify([results, brokers[0].lines, controllers[0].lines], (_key, value) =>
      typeof value === "bigint" ? 0 : value,
    );
    assert.match(told, /super\.users/);
    for (const secret of [TOKEN_SECRET, hmac.toString("base64"), "hunter2", "user_alice"])
      assert.ok(!told.includes(secret), secret);
  });
});

describe("a controller without what those APIs need", () => {
  const start = controllerPerTest();

  it("keeps no ACLs without an authorizer", async () => {
    const { call } = await start();
    const { results } = await call(CreateAcls, { creations: [creationOf("ALLOW User:a READ TOPIC t")] });
    assert.deepEqual([results[0], await call(DescribeAcls, ANY_ACL)].map(errorOf), [
      "SECURITY_DISABLED",
      "SECURITY_DISABLED",
    ]);
  });

  it("keeps no credentials or tokens at a metadata.version that lacks them", async () => {
    const { root, as, close } = await startGuarded(["alice"], { metadataLevel: 8 });
    try {
      const upsertions = [{ name: "a", mechanism: 1, ...salting, saltedPassword: Buffer.alloc(32) }];
      const [result] = (await root.call(AlterUserScramCredentials, { upsertions })).results;
      assert.match(`${errorOf(result)} ${result.errorMessage}`, /^UNSUPPORTED_VERSION .*metadata.version 11.* at 8/);
      assert.equal(errorOf(await (await as("alice")).call(CreateDelegationToken, {})), "UNSUPPORTED_VERSION");
    } finally {
      await close();
    }
  });
});
