// Apache's tools, as an operator runs them.
import { AlterPartitionReassignments } from "../../../src/protocol/messages/alter-partition-reassignments.ts";
import { CHANGED_DEFAULT } from "./clusters.ts";
import { coordinatorOf, fill } from "./request-script.ts";
import type { Session } from "./session.ts";

const sorted = (text: string) => text.split("\n").sort().join("\n");
const plan = (...targets) => ({
  version: 1,
  partitions: targets.map(([partition, replicas]) => ({ topic: "orders", partition, replicas })),
});

export async function topicTools(session: Session) {
  const lines = [
    "topics BROKER --create --topic orders --replica-assignment 1:2,1:2 --config retention.ms=-1",
    "topics BROKER --create --topic thin --replica-assignment 1:3",
    "topics BROKER --create --topic orders",
    "topics BROKER --create --topic orders --if-not-exists",
    "topics BROKER --create --topic wide --replication-factor 4",
    "topics BROKER --create --topic spare --partitions 2",
    "topics BROKER --alter --topic orders --partitions 3 --replica-assignment 1:2,1:2,2:1",
    "topics BROKER --alter --topic orders --partitions 2",
    "topics BROKER --describe --topic orders",
    "topics BROKER --describe --under-replicated-partitions",
    "topics BROKER --describe --topic thin --at-min-isr-partitions",
    "topics BROKER --describe --topic orders --partition-size-limit-per-response 2",
    "topics BROKER --describe --topic missing",
    "topics BROKER --delete --topic spare",
    "topics BROKER --list --exclude-internal",
    "configs BROKER --alter --topic orders --add-config segment.ms=60000,cleanup.policy=[compact,delete]",
    "configs BROKER --alter --topic orders --add-config segment.ms=soon",
    "configs BROKER --describe --topic orders",
    "configs BROKER --alter --topic orders --delete-config cleanup.policy",
    "configs BROKER --describe --topic missing",
    "configs BROKER --alter --broker-defaults --add-config min.insync.replicas=1",
    "configs BROKER --alter --broker 2 --add-config log.cleaner.backoff.ms=7000",
    "configs BROKER --alter --broker 2 --add-config num.partitions=2",
    "configs BROKER --describe --broker 2",
    "configs BROKER --describe --broker-defaults",
    "configs BROKER --describe --entity-type brokers",
    "configs BROKER --alter --broker-logger 1 --add-config root=INFO",
    "configs CONTROLLER --alter --broker-defaults --delete-config min.insync.replicas",
  ];
  for (const line of lines) await session.tool(line);
  const edit = (text: string) => text.replace(new RegExp(`^ *${CHANGED_DEFAULT}=.*`, "m"), "");
  await session.tool("configs BROKER --describe --topic orders --all", { edit });
}

export async function recordTools(session: Session) {
  await fill(session, "orders");
  await fill(session, "thin");
  const partitions = [
    { topic: "thin", partition: 0, offset: 1 },
    { topic: "orders", partition: 2, offset: 7 },
  ];
  await session.tool("delete-records BROKER --offset-json-file FILE", {
    json: { version: 1, partitions: partitions.slice(0, 1) },
  });
  await session.tool("delete-records BROKER --offset-json-file FILE", { json: { version: 1, partitions } });
  for (const time of ["latest", "earliest", "max-timestamp", "earliest-local", "4000002500"]) {
    await session.tool(`get-offsets BROKER --topic thin|orders --time ${time}`);
  }
  await session.tool("get-offsets BROKER --topic missing");
  await session.tool("log-dirs BROKER --describe --topic-list orders");

  await coordinatorOf(session);
  const groupLines = [
    "--group audit --topic orders --reset-offsets --to-earliest --execute",
    "--group audit --topic orders:0 --reset-offsets --shift-by 2 --execute",
    "--group audit --all-topics --reset-offsets --to-latest --dry-run",
    "--list",
    "--list --state --type",
    "--describe --group audit",
    "--describe --group audit --members",
    "--describe --group missing",
    "--delete-offsets --group audit --topic orders:1",
    "--delete --group missing",
    "--delete --group audit",
  ];
  for (const line of groupLines) await session.tool(`consumer-groups BROKER ${line}`, { edit: sorted });
}

export async function partitionTools(session: Session) {
  const reassign = (flags: string, json) =>
    session.tool(`reassign-partitions BROKER --reassignment-json-file FILE ${flags}`, { json });
  const stuck = plan([0, [1, 3]]);
  await reassign("--execute", plan([0, [9]]));
  // The tool would refuse a target that is down, and nothing else holds a move still.
  const partitions = [{ partitionIndex: 0, replicas: [1, 3] }];
  await session.call(AlterPartitionReassignments, { topics: [{ name: "orders", partitions }] });
  await session.tool("reassign-partitions BROKER --list");
  await session.tool("topics BROKER --describe --topic orders");
  await reassign("--execute", plan([2, [1]]));
  await reassign("--verify --preserve-throttles", stuck);
  await reassign("--cancel --preserve-throttles", stuck);

  await session.tool("cluster unregister BROKER --id 3");
  const moves = plan([0, [2, 1]], [1, [2]]);
  await reassign("--execute --throttle 50000000", moves);
  await session.untilOn("orders", 1, [2]);
  await reassign("--execute --additional", plan([1, [1]]));
  await session.untilOn("orders", 1, [1]);
  await session.tool("configs BROKER --describe --topic orders");
  await session.tool("configs BROKER --describe --broker 1");
  await reassign("--verify", moves);
  const currentOnly = (text: string) => text.split("Proposed")[0];
  const topics = { version: 1, topics: [{ topic: "orders" }] };
  await session.tool("reassign-partitions BROKER --generate --broker-list 1,2 --topics-to-move-json-file FILE", {
    json: topics,
    edit: currentOnly,
  });

  for (const flags of [
    "preferred --topic orders --partition 0",
    "preferred --all-topic-partitions",
    "unclean --topic orders --partition 0",
    "preferred --topic missing --partition 0",
  ]) {
    await session.tool(`leader-election BROKER --election-type ${flags}`);
  }
  await session.tool("topics BROKER --describe --topic orders");
}

export async function clusterTools(session: Session) {
  const withoutFigures = (text: string) =>
    text
      .replace(/(Epoch|Watermark|Lag|LagTimeMs):\s+-?\d+/g, "$1")
      .replace(/(, )?"directoryId": "[^"]*"/g, "")
      .replace('{"id": 2}, {"id": 1}', '{"id": 1}, {"id": 2}');
  const columns = (text: string) => sorted(text.replace(/^(\S+).*?(\S+)\s*$/gm, "$1 $2"));
  const ownLevel = (text: string) => text.match(/metadata\.version.*(FinalizedVersionLevel: \S+)/)?.[1];
  for (const via of ["BROKER", "CONTROLLER"]) {
    await session.tool(`cluster cluster-id ${via}`);
    await session.tool(`cluster list-endpoints ${via}`);
    await session.tool(`metadata-quorum ${via} describe --status`, { edit: withoutFigures });
    await session.tool(`metadata-quorum ${via} describe --replication`, { edit: columns });
    await session.tool(`features ${via} downgrade --feature metadata.version=20`);
    await session.tool(`features ${via} describe`, { edit: ownLevel });
    await session.tool(`features ${via} downgrade --feature metadata.version=14`);
    await session.tool(`features ${via} upgrade --feature metadata.version=21 --dry-run`);
    await session.tool(`features ${via} upgrade --feature metadata.version=21`);
  }
  await session.tool("cluster list-endpoints BROKER --include-fenced-brokers");
  await session.tool("cluster unregister BROKER --id 3");
}
