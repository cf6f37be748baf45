import assert from "node:assert/strict";
import { systemClock } from "../../src/base/clock.ts";
import { silentLogger } from "../../src/base/logger.ts";
import { AclTable } from "../../src/metadata/acls.ts";
import { userPrincipal } from "../../src/network/identity.ts";
import { AclOperation, AclResourceType } from "../../src/protocol/messages/acls.ts";
import { aclTableOf, authorizerOn, parseAcl } from "../support/acls.ts";

const { READ, WRITE } = AclOperation;
const { TOPIC } = AclResourceType;
const OPEN = { "allow.everyone.if.no.acl.found": "true" };

function callerUnder(rules: string[], user: string, properties = {}, host = "10.0.0.1") {
  const table = aclTableOf(rules.map(parseAcl));
  return authorizerOn(() => table, properties).callerOf({ principal: userPrincipal(user), host });
}

describe("the authorizer", () => {
  it("denies B a topic that has one ACL for A, though topics without ACLs are open", () => {
    const b = callerUnder(["ALLOW User:A READ TOPIC orders"], "B", OPEN);
    assert.deepEqual([b.may(READ, TOPIC, "orders"), b.may(READ, TOPIC, "other")], [false, true]);
  });

  it("takes * for every resource and User:* for every user, but only when literal and whole", () => {
    assert.ok(callerUnder(["ALLOW User:a READ TOPIC *"], "a").may(READ, TOPIC, "orders"));
    assert.ok(callerUnder(["ALLOW User:* READ TOPIC orders"], "ANONYMOUS").may(READ, TOPIC, "orders"));
    assert.ok(!callerUnder(["ALLOW User:a READ TOPIC *..."], "a").may(READ, TOPIC, "orders"));
    assert.ok(!callerUnder(["ALLOW User:a* READ TOPIC orders"], "ab").may(READ, TOPIC, "orders"));
    assert.ok(!callerUnder(["ALLOW User:a READ TOPIC *a", "DENY User:a READ TOPIC *"], "a").may(READ, TOPIC, "*a"));
  });

  it("gives nobody anything by a principal with no type, and still counts its resource as having ACLs", () => {
    for (const principal of ["a", "*"]) {
      assert.ok(!callerUnder([`ALLOW ${principal} READ TOPIC orders`], "a", OPEN).may(READ, TOPIC, "orders"));
    }
  });

  it("compares hosts as Java writes them", () => {
    const rules = ["ALLOW User:a READ TOPIC t 0:0:0:0:0:0:0:1", "ALLOW User:a READ TOPIC t 2001:db8:0:0:0:0:a:1"];
    const answers = ["::1", "2001:db8::a:1", "2001:db8::a"].map((host) =>
      callerUnder(rules, "a", {}, host).may(READ, TOPIC, "t"),
    );
    assert.deepEqual(answers, [true, true, false]);
  });

  it("allows only super users until it has the ACLs, even where having none would allow everyone", () => {
    let acls: AclTable | undefined;
    const authorizer = authorizerOn(() => acls, { ...OPEN, "super.users": "User:CN=root,O=x; User:other" });
    const answers = (user: string) => {
      const caller = authorizer.callerOf({ principal: userPrincipal(user), host: "10.0.0.1" });
      return [caller.isJudgeable, caller.may(READ, TOPIC, "t"), caller.hasOnSome(WRITE, TOPIC)];
    };
    assert.deepEqual(answers("a"), [false, false, false]);
    assert.deepEqual(answers("CN=root,O=x"), [true, true, true]);
    acls = AclTable.EMPTY;
    assert.deepEqual(answers("a"), [true, true, true]);
  });

  it("takes super users from a config provider", () => {
    process.env["PONTOON_TEST_SUPER_USERS"] = "User:a;User:b";
    const properties = {
      "config.providers": "env",
      "config.providers.env.class": "org.apache.kafka.common.config.provider.EnvVarConfigProvider",
      "super.users": `\${env:PONTOON_TEST_SUPER_USERS}`,
    };
    const { isSuperUser } = callerUnder([], "b", properties);
    delete process.env["PONTOON_TEST_SUPER_USERS"];
    assert.ok(isSuperUser);
  });

  it("logs each denial once an interval, at most 100 of them, and then says how many it left out", () => {
    const lines: object[] = [];
    let nowMs = 0;
    const clock = { ...systemClock, nowMs: () => nowMs };
    const logger = { ...silentLogger, info: (fields: object) => void lines.push(fields) };
    const authorizer = authorizerOn(() => AclTable.EMPTY, {}, { clock, logger });
    const caller = authorizer.callerOf({ principal: userPrincipal("a"), host: "10.0.0.1" });
    for (let index = 0; index < 1_000; index++) caller.may(READ, TOPIC, `t${Math.max(0, index - 499)}`);
    assert.equal(lines.length, 100);
    nowMs = 10_000;
    caller.may(READ, TOPIC, "t0");
    const denial = { principal: "User:a", host: "10.0.0.1", operation: "READ", resource: "TOPIC:t0" };
    assert.deepEqual(lines.at(-1), { ...denial, unloggedBefore: 401 });
  });

  it("refuses a class that it cannot run, and super users that are not principals", () => {
    const none = () => undefined;
    assert.throws(() => authorizerOn(none, { "authorizer.class.name": "com.example.Ranger" }), /Ranger.*cannot run/);
    assert.throws(() => authorizerOn(none, { "super.users": "User:a;admin" }), /super\.users/);
  });
});
