import assert from "node:assert/strict";
import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { OperatorError } from "../../src/base/errors.ts";
import { Values } from "../../src/raft/values.ts";
import { waitFor } from "../support/wait.ts";
import { CLUSTER_ID, TestQuorum, type TestVoter } from "./test-quorum.ts";

/** No test lasts this long, so a new leader cannot have come from a timeout. */
const NEVER_MS = 120_000;

describe("a quorum on real sockets", () => {
  const groups: TestQuorum[] = [];
  const create = async (...args: Parameters<typeof TestQuorum.create>) => {
    const group = await TestQuorum.create(...args);
    groups.push(group);
    return group;
  };
  const filesOf = (voter: TestVoter, suffix: string) =>
    readdirSync(voter.logDirectory).filter((name) => name.endsWith(suffix));
  afterEach(() => Promise.all(groups.splice(0).map((group) => group.close())));

  it("commits with a single voter, and has it all after a restart", async () => {
    const group = await create(1);
    const voter = await group.start();
    await group.write("a", "b");
    const { epoch, logIdentity } = voter.quorum.status();
    assert.equal(voter.quorum.handOver(), false);
    await voter.stop();
    assert.equal(voter.machine.leadingEpoch, undefined);

    await voter.start();
    await group.write("c");
    assert.deepEqual(voter.machine.texts, ["a", "b", "c"]);
    assert.equal(voter.machine.leadingEpoch, epoch + 1);
    assert.equal(voter.quorum.status().logIdentity, logIdentity);
  });

  it("replicates to every voter, and exchanges their cards", async () => {
    const group = await create(3);
    const leader = await group.start();
    await group.write("a");
    for (const follower of group.others(leader)) {
      assert.deepEqual(follower.machine.texts, ["a"]);
      assert.equal(follower.quorum.append(Values.of([Buffer.from("refused")])), undefined);
      assert.equal(follower.quorum.status().logIdentity, leader.quorum.status().logIdentity);
      assert.equal(follower.quorum.cardOf(leader.id)?.controlAddress, `control-${leader.id}`);
      assert.equal(leader.quorum.cardOf(follower.id)?.controlAddress, `control-${follower.id}`);
    }
  });

  it("replaces a killed leader without waiting for the fetch timeout, and takes it back as a follower", async () => {
    const group = await create(3, { fetchTimeoutMs: NEVER_MS });
    const first = await group.start();
    await group.write("before");
    await first.kill();
    await group.write("after");
    await first.start();
    await group.write("again");
    for (const { machine } of group.voters) assert.deepEqual(machine.texts, ["before", "after", "again"]);
  });

  it("has a new leader by the time the old one has closed, with its last appends", async () => {
    const group = await create(3, { fetchTimeoutMs: NEVER_MS, electionTimeoutMs: 3000 });
    const first = await group.start();
    first.quorum.append(Values.of([Buffer.from("in flight")]));
    await first.stop();
    assert.ok(group.others(first).some(({ id, quorum }) => quorum.status().leaderId === id));
    await group.write("after");
    assert.deepEqual((await group.leader()).machine.texts, ["in flight", "after"]);
  });

  it("hands over only to a voter that is fit to lead", async () => {
    const group = await create(3, { electionTimeoutMs: 2000 });
    const first = await group.start();
    const [unfit, fit] = group.others(first);
    unfit.fitToLead = false;
    fit.fitToLead = false;
    await waitFor("both cards", () => [unfit, fit].every(({ id }) => first.quorum.cardOf(id)?.fitToLead === false));
    assert.equal(first.quorum.handOver(), false);

    fit.fitToLead = true;
    await waitFor("the hand-over", () => first.quorum.handOver());
    assert.equal(first.quorum.append(Values.of([Buffer.from("too late")])), undefined);
    await waitFor("the fit voter to lead", () => fit.machine.leadingEpoch);
    assert.equal(first.machine.leadingEpoch, undefined);
  });

  it("resigns when cut off from the other voters", async () => {
    const group = await create(3, { fetchTimeoutMs: 600 });
    await group.start();
    const leader = await group.leader();
    for (const follower of group.others(leader)) await follower.kill();
    await waitFor("the leader to resign", () => leader.machine.leadingEpoch === undefined);
    await waitFor("it to say what it needs", () => leader.logged(/has no leader/).length === 1);
  });

  it("trims its log, and catches a voter up by a snapshot of several chunks", async () => {
    const group = await create(3, { snapshotEveryBytes: 500_000, segmentBytes: 200_000 });
    const leader = await group.start();
    const [absent] = group.others(leader);
    await group.write("seen");
    await absent.stop();
    for (let round = 0; round < 10; round++) await group.write(Buffer.alloc(300_000, round), `round ${round}`);
    await waitFor("the log to be trimmed", () => !filesOf(leader, ".log").includes(`${"0".repeat(20)}.log`));
    assert.ok(filesOf(leader, ".checkpoint").length <= 2);

    await absent.start();
    await group.write("last");
    assert.ok(absent.machine.snapshotsLoaded > 0);
    assert.deepEqual(absent.machine.values, leader.machine.values);

    await absent.stop();
    await absent.start();
    await group.write("after a restart");
    assert.deepEqual(absent.machine.values, leader.machine.values);
  });

  it("by default cuts no snapshot until a restart would read three times the least that one could hold", async () => {
    const group = await create(1);
    const leader = await group.start();
    const megabyte = Buffer.alloc(1024 * 1024);
    leader.machine.leastBytes = 8 * megabyte.length;
    const ends: bigint[] = [];
    for (let written = 0; written < 24; written++) ends.push(await group.write(megabyte));
    const name = await waitFor("a snapshot", () => filesOf(leader, ".checkpoint")[0]);
    assert.equal(BigInt(name.slice(0, 20)), ends.at(-1));
  });

  it("cuts no snapshot past the released offset on any voter", async () => {
    const group = await create(3, { snapshotEveryBytes: 1000 });
    group.gated = true;
    const leader = await group.start();
    const released = await group.write(Buffer.alloc(2000));
    await group.write(Buffer.alloc(2000));
    for (const voter of group.voters) assert.deepEqual(filesOf(voter, ".checkpoint"), []);

    leader.machine.release(released);
    for (const voter of group.voters) {
      const [name] =
        (await waitFor("a snapshot", () => filesOf(voter, ".checkpoint").length && filesOf(voter, ".checkpoint"))) ||
        [];
      assert.equal(BigInt(name?.slice(0, 20) ?? -1), released);
      assert.equal(voter.machine.releasedOffset, released);
    }
  });

  it("gives a voter that lost its disk no say until the others have committed without it", async () => {
    const group = await create(3, { fetchTimeoutMs: 600 });
    await group.start();
    const holder = await group.leader();
    const [wiped, behind] = group.others(holder);
    await behind.stop();
    await group.write("on two disks");
    await holder.kill();
    await wiped.kill();
    rmSync(wiped.directory, { recursive: true });

    await wiped.start();
    await behind.start();
    await waitFor("both to wait", () => wiped.logged(/cannot vote/).length && behind.logged(/has no leader/).length);
    assert.equal(behind.machine.leadingEpoch, undefined);

    wiped.lines.length = 0;
    await holder.start();
    await waitFor("the wiped voter to count again", () => wiped.logged(/counts in the quorum/).length);
    await (await group.leader()).kill();
    await group.write("with its vote");
    assert.deepEqual(wiped.machine.texts, ["on two disks", "with its vote"]);
  });

  it("says which voter a new quorum waits for, and forms once that starts", async () => {
    const group = await create(3, { fetchTimeoutMs: 600 });
    const [a, b, late] = group.voters as [TestVoter, TestVoter, TestVoter];
    await a.start();
    await b.start();
    for (const voter of [a, b]) {
      const isAboutLate = ({ fields }: TestVoter["lines"][number]) => String(fields["waitingFor"]) === String(late.id);
      await waitFor("the explanation", () => voter.logged(/start the missing voters/).some(isAboutLate));
      assert.equal(voter.quorum.status().epoch, 0);
    }
    await late.start();
    await group.write("formed");
  });

  it("stops a voter that holds another history, erases nothing, and leaves the others alone", async () => {
    const [group, other] = [await create(3), await create(3)];
    await other.start();
    // The foreign log is longer and at a later epoch, so it would win any election that it was let into.
    await (await other.leader()).kill();
    for (const value of "abcdef") await other.write(value);
    const donor = await other.leader();
    const foreignIdentity = donor.quorum.status().logIdentity;
    await Promise.all(other.voters.map((voter) => voter.stop()));

    const leader = await group.start();
    await group.write("ours");
    const { epoch, logIdentity } = leader.quorum.status();
    const [stranger] = group.others(leader);
    await stranger.stop();
    rmSync(stranger.directory, { recursive: true });
    cpSync(donor.directory, stranger.directory, { recursive: true });
    const segment = join(stranger.logDirectory, `${"0".repeat(20)}.log`);
    const bytes = readFileSync(segment);

    await stranger.start();
    const fatal = await waitFor("the stranger to stop", () => stranger.fatal);
    assert.ok(fatal instanceof OperatorError);
    assert.ok(fatal.message.includes(`${foreignIdentity}`) && fatal.message.includes(`${logIdentity}`), fatal.message);
    await stranger.stop();
    assert.deepEqual(readFileSync(segment), bytes);
    await group.write("still ours");
    assert.equal(leader.machine.leadingEpoch, epoch);
  });

  it("logs once, with both ids, about a voter of another cluster", async () => {
    const group = await create(3, { fetchTimeoutMs: 600 });
    const [ours, , theirs] = group.voters as [TestVoter, TestVoter, TestVoter];
    theirs.clusterId = "another-cluster";
    for (const voter of group.voters) await voter.start();
    await waitFor("many retries", () => group.voters.every((voter) => voter.logged(/start the missing voters/).length));
    const ids = (voter: TestVoter) =>
      voter.logged(/another cluster id/).map(({ fields }) => [fields["ourClusterId"], fields["theirClusterId"]]);
    assert.deepEqual(ids(ours), [[CLUSTER_ID, "another-cluster"]]);
    assert.deepEqual(ids(theirs), [["another-cluster", CLUSTER_ID]]);
  });

  it("refuses a directory whose quorum had other voters", async () => {
    const [single, group] = [await create(1), await create(3)];
    const voter = await single.start();
    await voter.stop();
    const [moved] = group.voters as [TestVoter];
    moved.directory = voter.directory;
    await assert.rejects(moved.start(), { name: "OperatorError", message: /voters 3000, but .* 3000, 3001, 3002/ });
  });

  it("stops on a damaged snapshot rather than load part of it", async () => {
    const group = await create(1, { snapshotEveryBytes: 1000 });
    const voter = await group.start();
    await group.write(Buffer.alloc(2000));
    const name = await waitFor("a snapshot", () => filesOf(voter, ".checkpoint")[0]);
    await voter.stop();
    const path = join(voter.logDirectory, name);
    writeFileSync(path, readFileSync(path).fill(1, 1000, 1001));
    await voter.start();
    assert.match((await waitFor("the voter to stop", () => voter.fatal)).message, /checkpoint is damaged/);
    assert.deepEqual(voter.machine.values, []);
  });
});
