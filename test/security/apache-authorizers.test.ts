import assert from "node:assert/strict";
import { JavaProgram } from "../../migration/rehearsal/java-program.ts";
import { seededRandom } from "../../src/base/random.ts";
import { aclKeyOf } from "../../src/metadata/acls.ts";
import { AuthorizerClass } from "../../src/security/acls/config.ts";
import { matchingAcls } from "../../src/security/acls/filters.ts";
import { forwardedPeer, senderOf } from "../../src/security/forwarding.ts";
import { principalFields } from "../../src/security/tokens.ts";
import { APACHE_AUTHORIZERS, aclTableOf, authorizerOn } from "../support/acls.ts";
import { describeWithKafka } from "../support/kafka.ts";
import { testPeer } from "../support/peer.ts";

const RULE_SETS = 150;
const QUESTIONS = 150;
const SUPER_USER = "User:root";
const PRINCIPALS = ["User:a", "User:CN=b,O=c", "User:*", "Group:a", "Group:*"];

/** Few names and principals, so that rules overlap in every way. */
function generator(seed: number) {
  const random = seededRandom(seed);
  const pick = <T>(choices: readonly T[]) => choices[random.below(choices.length)];
  const types = [2, pick([3, 4, 5, 6, 7])];
  const operations = [3, 4, 8, 10, 11, 5 + random.below(10), 5 + random.below(10)];
  const spelled = () => Array.from({ length: 1 + random.below(3) }, () => pick([..."aab*é"])).join("");
  const name = () => pick([spelled(), spelled(), spelled(), spelled(), spelled(), spelled(), "*", "hard"]);
  const acl = () => ({
    resourceType: pick(types),
    resourceName: name(),
    patternType: pick([3, 4]),
    principal: pick(PRINCIPALS),
    host: pick(["*", "*", "*", "10.0.0.1", "10.0.0.2"]),
    operation: pick([2, ...operations]),
    permissionType: pick([2, 3, 3]),
  });
  const all = [
    ...new Map(Array.from({ length: random.below(90) }, acl).map((each) => [aclKeyOf(each), each])).values(),
  ];
  // Some are removed again, which the table must not remember.
  const acls = all.filter(() => random.below(4) > 0);
  const full = aclTableOf(all);
  const table = all.filter((each) => !acls.includes(each)).reduce((left, each) => left.without(full.find(each)), full);
  const question = () => ({
    principal: pick([...PRINCIPALS, "User:a", "User:a", "User:other", SUPER_USER]),
    host: pick(["10.0.0.1", "10.0.0.3", "::ffff:10.0.0.2"]),
    operation: pick(operations),
    resourceType: pick(types),
    name: random.below(4) === 0 ? undefined : name(),
  });
  const filter = () => {
    const like = pick([acl(), ...acls]);
    return {
      resourceTypeFilter: pick([1, like.resourceType, like.resourceType]),
      resourceNameFilter: pick([null, like.resourceName, like.resourceName, name()]),
      patternTypeFilter: pick([1, 2, like.patternType, like.patternType]),
      principalFilter: pick([null, like.principal]),
      hostFilter: pick([null, like.host]),
      operation: pick([1, like.operation]),
      permissionType: pick([1, like.permissionType]),
    };
  };
  return { acls, table, question, filter };
}

describeWithKafka("the authorizer beside Apache's, on generated rules", (kafka) => {
  let java: JavaProgram;
  before(async () => {
    java = await JavaProgram.start(kafka.workspace, "3.9.1", APACHE_AUTHORIZERS);
  });

  for (const className of Object.values(AuthorizerClass)) {
    it(`decides as ${className} does`, async () => {
      let allowed = 0;
      for (let seed = 0; seed < RULE_SETS; seed++) {
        const { acls, table, question } = generator(seed);
        const allowsWithoutAcls = seed % 2 === 1;
        // StandardAuthorizer overlooks the ACLs on * for a longer name that starts with one. Pontoon does not.
        const isOverlooked = (name = "") => className === AuthorizerClass.STANDARD && /^\*./.test(name);
        const questions = Array.from({ length: QUESTIONS }, question).filter(({ name }) => !isOverlooked(name));
        const given = { className, superUser: SUPER_USER, allowsWithoutAcls, acls, questions };
        const theirs = await java.call<boolean[]>("decide", given);
        const authorizer = authorizerOn(() => table, {
          "authorizer.class.name": className,
          "super.users": SUPER_USER,
          "allow.everyone.if.no.acl.found": String(allowsWithoutAcls),
        });
        for (const [at, { principal, host, operation, resourceType, name }] of questions.entries()) {
          const { principalType: type, principalName } = principalFields(principal);
          const caller = authorizer.callerOf({
            host,
            principal: { type, name: principalName, tokenAuthenticated: false },
          });
          const ours = name ? caller.has(operation, resourceType, name) : caller.hasOnSome(operation, resourceType);
          assert.equal(ours, theirs[at], `seed ${seed}: ${JSON.stringify(questions[at])}`);
          allowed += Number(ours);
        }
      }
      const share = allowed / (RULE_SETS * QUESTIONS);
      assert.ok(share > 0.25 && share < 0.75, `${share} of the answers allow, which tells little`);
    });
  }

  it("names a forwarded request's sender in bytes that Apache reads, and reads Apache's", async () => {
    const principal = { type: "User", name: "CN=é,O=b", tokenAuthenticated: true };
    const sender = senderOf({ principal, host: "10.0.0.1" });
    const { read, written } = await java.call("forward", { principal: sender.requestPrincipal.toString("base64") });
    assert.equal(read, "User:CN=é,O=b true");
    const peer = forwardedPeer({ ...sender, requestPrincipal: Buffer.from(written, "base64") }, testPeer());
    assert.deepEqual([peer.principal, peer.host], [principal, "10.0.0.1"]);
  });

  it("matches the ACLs that Apache's filters match", async () => {
    for (let seed = 0; seed < RULE_SETS; seed++) {
      const { acls, table, filter } = generator(seed);
      const filters = Array.from({ length: 40 }, filter);
      const theirs = await java.call<number[][]>("match", { acls, filters });
      for (const [at, each] of filters.entries()) {
        const expected = theirs[at].map((position) => aclKeyOf(acls[position])).sort();
        assert.deepEqual(
          matchingAcls(table, each).map(aclKeyOf).sort(),
          expected,
          `seed ${seed}: ${JSON.stringify(each)}`,
        );
      }
    }
  });
});
