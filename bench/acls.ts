// How long an ACL decision and an ACL change take with 100,000 rules, beside Apache's StandardAuthorizer.
import { JavaProgram } from "../migration/rehearsal/java-program.ts";
import { Workspace } from "../migration/rehearsal/workspace.ts";
import { seededRandom } from "../src/base/random.ts";
import type { AclTable } from "../src/metadata/acls.ts";
import { userPrincipal } from "../src/network/identity.ts";
import { AclOperation, AclResourceType } from "../src/protocol/messages/acls.ts";
import { AuthorizerClass } from "../src/security/acls/config.ts";
import { APACHE_AUTHORIZERS, aclTableOf, authorizerOn, parseAcl } from "../test/support/acls.ts";

const RULES = 100_000;
const QUESTIONS = 20_000;
const DURATION_MS = 4_000;
const HOST = "10.0.0.1";

interface Shape {
  readonly title: string;
  rule(index: number): string;
  /** The user and the topic that the rule is about. */
  subject(index: number): readonly [string, string];
}

interface Timing {
  readonly micros: number;
  readonly allowedShare: number;
}

const topicOf = (index: number): string => `team-${index % 1_000}.service-${index}.events`;
const SHAPES: readonly Shape[] = [
  {
    title: "a topic each",
    rule: (index) => `ALLOW User:u${index % 5_000} READ TOPIC ${topicOf(index)}`,
    subject: (index) => [`u${index % 5_000}`, topicOf(index)],
  },
  {
    title: "nested prefixes",
    rule: (index) => `ALLOW User:u${index} READ TOPIC ${topicOf(index).slice(0, 7 + (index % 18))}...`,
    subject: (index) => [`u${index}`, topicOf(index)],
  },
  {
    title: "all on *",
    rule: (index) => `ALLOW User:u${index} READ TOPIC *`,
    subject: (index) => [`u${index}`, topicOf(index)],
  },
];

/** Half of the questions come from another user than the rule's. */
function questionsOf({ subject }: Shape): { readonly user: string; readonly name: string }[] {
  const random = seededRandom(1);
  return Array.from({ length: QUESTIONS }, (_, at) => {
    const [user, name] = subject(random.below(RULES));
    // A name from the wire is one flat string.
    return { user: at % 2 === 0 ? user : `${user}x`, name: Buffer.from(name).toString() };
  });
}

/** The first half of the time warms up. */
function timed(step: (count: number) => boolean): Timing {
  const half = (): Timing => {
    const startMs = performance.now();
    let [count, allowed] = [0, 0];
    while (performance.now() - startMs < DURATION_MS / 2) {
      for (let batch = 0; batch < 100; batch++) allowed += Number(step(count++));
    }
    return { micros: (1000 * (performance.now() - startMs)) / count, allowedShare: allowed / count };
  };
  half();
  return half();
}

function timeDecisions(table: AclTable, questions: ReturnType<typeof questionsOf>): Timing {
  const authorizer = authorizerOn(() => table);
  const asks = questions.map(({ user, name }) => {
    const peer = { host: HOST, principal: userPrincipal(user) };
    return () => authorizer.callerOf(peer).has(AclOperation.READ, AclResourceType.TOPIC, name);
  });
  return timed((count) => asks[count % QUESTIONS]?.() ?? false);
}

// Undoes the flags with which the tests' JVMs trade speed for a quick start.
process.env["_JAVA_OPTIONS"] = "-XX:TieredStopAtLevel=4 -Xmx2g";
await Workspace.use({}, async (workspace) => {
  const java = await JavaProgram.start(workspace, "3.9.1", APACHE_AUTHORIZERS);
  const show = ({ micros, allowedShare }: Timing): string =>
    `${micros.toFixed(2)} µs (${Math.round(100 * allowedShare)}% allowed)`;
  for (const shape of SHAPES) {
    const acls = Array.from({ length: RULES }, (_, index) => parseAcl(shape.rule(index)));
    const [table, questions] = [aclTableOf(acls), questionsOf(shape)];
    const ours = timeDecisions(table, questions);
    const change = timed((count) => table.with({ ...parseAcl(shape.rule(RULES + count)), id: "new" }).size > RULES);
    const theirs = await java.call<Timing>("time", {
      ...{ className: AuthorizerClass.STANDARD, superUser: "User:root", allowsWithoutAcls: false },
      acls,
      durationMs: DURATION_MS,
      questions: questions.map(({ user, name }) => ({
        ...{ principal: `User:${user}`, host: HOST, name },
        operation: AclOperation.READ,
        resourceType: AclResourceType.TOPIC,
      })),
    });
    console.log(`${table.size} rules, ${shape.title}:`);
    console.log(`  a decision: Pontoon ${show(ours)}, Apache Kafka 3.9.1 ${show(theirs)}`);
    console.log(`  adding a rule: Pontoon ${change.micros.toFixed(1)} µs`);
  }
});
