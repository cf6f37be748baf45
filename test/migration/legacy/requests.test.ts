import assert from "node:assert/strict";
import { askForListing, LISTING_VERSION } from "../../../migration/legacy/listing.ts";
import { controlRequests } from "../../../migration/legacy/requests.ts";
import { absentBrokerOf } from "../../../migration/mirror/legacy-registration.ts";
import { systemClock } from "../../../src/base/clock.ts";
import { partitionChangeRecord, partitionRecord, registerBrokerRecord } from "../../../src/metadata/build-records.ts";
import { Directory } from "../../../src/metadata/directories.ts";
import { EMPTY_IMAGE } from "../../../src/metadata/image.ts";
import { replay } from "../../../src/metadata/replay.ts";
import { encodeReply } from "../../../src/network/dispatch.ts";
import { LeaderAndIsr } from "../../../src/protocol/messages/leader-and-isr.ts";
import { Metadata } from "../../../src/protocol/messages/metadata.ts";
import { UpdateMetadata } from "../../../src/protocol/messages/update-metadata.ts";

const APIS = { LeaderAndIsr, UpdateMetadata };
const idOf = (name) => Buffer.from(name.padEnd(16)).toString("base64url");

describe("control requests about more partitions than one takes", () => {
  const SIZES = { narrow: 3, wide: 20_001 };
  const UNSTARTED = 1;
  const topicRecords = ([name, size]) => [
    { type: "Topic", name, topicId: idOf(name) },
    ...Array.from({ length: size }, (_, index) => {
      const replicas = index % 2 === 0 ? [1, 2] : [2, 3];
      const partitionEpoch = index === UNSTARTED ? -1 : 0;
      const state = { isr: replicas, leader: 2, leaderEpoch: 0, partitionEpoch, recovering: false };
      return partitionRecord(idOf(name), index, { replicas, directories: [], ...state });
    }),
  ];
  const brokers = [1, 2, 4].map((id) => registerBrokerRecord({ ...absentBrokerOf(id), fenced: false }));
  const imageOf = () => replay(EMPTY_IMAGE, [...brokers, ...Object.entries(SIZES).flatMap(topicRecords)], 0n).image;

  function stepsFor(brokerId, known, image) {
    const to = { config: { nodeId: 3000, gateway: [] }, controllerEpoch: 1, broker: image.brokers.get(brokerId) };
    return [...controlRequests(to, known, image)];
  }

  /** For each request of that API, the partitions' states as broker 1 would decode them. */
  function received(api, known, image) {
    const { request, versions } = APIS[api];
    return stepsFor(1, known, image)
      .filter((each) => each?.api === api)
      .map(({ body, hasLostReplica }) =>
        request
          .decode(request.encode(body, versions.max), versions.max)
          .topicStates.flatMap(({ topicName, partitionStates }) =>
            partitionStates.map((state) => ({ key: `${topicName}-${state.partitionIndex}`, hasLostReplica, ...state })),
          ),
      );
  }

  it("name every started partition once, and to a broker's LeaderAndIsr only its own", () => {
    const image = imageOf();
    const keysWhere = (isWanted) =>
      Object.entries(SIZES)
        .flatMap(([name, size]) => Array.from({ length: size }, (_, at) => (isWanted(at) ? `${name}-${at}` : "")))
        .filter(Boolean)
        .sort();
    const keysIn = (requests) => requests.flatMap((states) => states.map(({ key }) => key)).sort();
    const updates = received("UpdateMetadata", undefined, image);
    assert.deepEqual(
      updates.map(({ length }) => length),
      [0, 10_000, 10_000, 2],
    );
    assert.deepEqual(
      keysIn(updates),
      keysWhere((at) => at !== UNSTARTED),
    );
    assert.deepEqual(updates.flat().find(({ key }) => key === "wide-3").offlineReplicas, [3]);
    assert.deepEqual(
      keysIn(received("LeaderAndIsr", undefined, image)),
      keysWhere((at) => at % 2 === 0),
    );
  });

  it("give a broker all its replicas in its first LeaderAndIsr, after which it forgets the others' high watermarks", () => {
    const [{ body }, ...later] = stepsFor(1, undefined, imageOf()).filter((each) => each?.api === "LeaderAndIsr");
    const sizes = Array.from(body.topicStates, ({ topicName, partitionStates }) => [topicName, partitionStates.length]);
    assert.deepEqual(sizes.sort(), [
      ["narrow", 2],
      ["wide", 10_001],
    ]);
    assert.deepEqual(later, []);
  });

  it("leave room for other work while they find that a broker has no replicas", () => {
    const apis = stepsFor(4, undefined, imageOf()).map((each) => each?.api);
    assert.deepEqual(apis.slice(0, 5), ["UpdateMetadata", undefined, undefined, undefined, "UpdateMetadata"]);
  });

  it("tell a broker that knows the rest only of a raised leader epoch, and know of a replica that it lost", () => {
    const known = imageOf();
    const changes = [
      partitionChangeRecord(idOf("wide"), 0, { isr: [2] }),
      partitionChangeRecord(idOf("wide"), 300, { leader: 2, directories: [Directory.LOST, Directory.MIGRATING] }),
    ];
    const { image, delta } = replay(known, changes, 1n);
    const [[state, ...others]] = received("LeaderAndIsr", { image: known, delta }, image);
    assert.deepEqual([state.key, state.isNew, state.hasLostReplica, others], ["wide-300", false, true, []]);
    assert.equal(received("UpdateMetadata", { image: known, delta }, image).flat().length, 2);
  });
});

describe("a broker's listing", () => {
  const topics = Array.from({ length: 5_000 }, (_, at) => ({ name: `t${at}`, partitions: [{ replicaNodes: [at] }] }));
  const reply = encodeReply(Metadata, { brokers: [{ nodeId: 4 }], clusterId: "ours", topics }, LISTING_VERSION, 0);
  const ask = (frame) => askForListing({ relay: async () => frame }, { host: "broker", port: 9092 });

  it("gives every topic, and lets other work run in between", async () => {
    const { brokers, clusterId, forEachTopic } = await ask(reply);
    const seen = [];
    let seenAtTurn: number;
    setImmediate(() => {
      seenAtTurn = seen.length;
    });
    await forEachTopic(systemClock, ({ partitions }) => seen.push(partitions[0].replicaNodes[0]));
    assert.deepEqual([brokers[0].nodeId, clusterId, seen], [4, "ours", [...topics.keys()]]);
    assert.ok(seenAtTurn < topics.length);
  });

  it("is a failed call if it is cut short", async () => {
    const listing = await ask(reply.subarray(0, -100));
    await assert.rejects(
      listing.forEachTopic(systemClock, () => {}),
      { name: "NetworkError" },
    );
    await assert.rejects(ask(reply.subarray(0, 12)), /broker:9092: its Metadata reply is malformed/);
  });
});
