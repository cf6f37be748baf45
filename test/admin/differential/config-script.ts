import {
  AlterConfigs,
  ConfigOperation,
  IncrementalAlterConfigs,
} from "../../../src/protocol/messages/alter-configs.ts";
import { CreateTopics } from "../../../src/protocol/messages/create-topics.ts";
import { DescribeConfigs, ResourceType } from "../../../src/protocol/messages/describe-configs.ts";
import { CHANGED_DEFAULT } from "./clusters.ts";
import { placed } from "./request-script.ts";
import type { Session } from "./session.ts";

const { TOPIC, BROKER, BROKER_LOGGER } = ResourceType;
const { SET, DELETE, APPEND, SUBTRACT } = ConfigOperation;

/** Around the edges of every type and range that a setting has. */
const PROBES = [
  "",
  "x",
  "-3",
  "-2",
  "-1",
  "0",
  "1",
  "+3",
  "4",
  "18",
  "23",
  "0.5",
  "1.5",
  "1e-1",
  " 2000000 ",
  "2147483648",
  "9223372036854775808",
  "TRUE",
  "false",
  "compact",
  "compact, delete",
  "zstd",
  "ZSTD",
  "CreateTime",
  "*",
  "0:1,1:2",
];

/** Pontoon cannot tell whether a reporter's class exists, and refuses a negative rate or interval. */
const JUDGED_OTHERWISE = ["metric.reporters", "log.cleaner.io.max.bytes.per.second", "log.flush.interval.ms"];

const resource = (resourceType, resourceName, ...edits) => ({
  resourceType,
  resourceName,
  configurationKeys: null,
  configs: edits.map(([name, value, configOperation = SET]) => ({ name, value, configOperation })),
});

/** `apacheKeys` are all that Apache describes for a topic and for a broker. */
export async function configValues(session: Session, apacheKeys: { topic: string[]; broker: string[] }) {
  await session.create(placed("probed", [[1]]));
  const isAccepted = async (type, name, key, value) => {
    const request = { resources: [resource(type, name, [key, value])], validateOnly: true };
    return (await session.call(IncrementalAlterConfigs, request)).responses[0].errorCode === 0;
  };
  for (const key of apacheKeys.topic) {
    const topics = PROBES.map((value, at) => placed(`probe-${at}`, [[1]], { configs: [{ name: key, value }] }));
    const { topics: results } = await session.call(CreateTopics, { topics, validateOnly: true });
    const accepted = PROBES.filter((_value, at) => results.find(({ name }) => name === `probe-${at}`).errorCode === 0);
    session.note(`values of ${key}`, accepted);
  }
  for (const value of ["x", "-9"]) {
    const keys = apacheKeys.broker.filter((key) => !JUDGED_OTHERWISE.includes(key));
    const accepted = await Promise.all(keys.map((key) => isAccepted(BROKER, "", key, value)));
    session.note(
      `keys that take ${value} for all brokers`,
      keys.filter((_key, at) => accepted[at]),
    );
  }
}

export async function keysDescribedBy(session: Session) {
  await session.settle();
  const { results } = await session.call(DescribeConfigs, {
    resources: [resource(TOPIC, "barrier"), resource(BROKER, "1")],
  });
  const [topic, broker] = results.map(({ configs }) => configs.map(({ name }) => name).sort());
  return { topic, broker };
}

export async function configRequests(session: Session) {
  const pick = ({ results }) =>
    results.map((result) => ({ ...result, configs: result.configs.filter(({ name }) => name !== CHANGED_DEFAULT) }));
  await session.create(placed("edited", [[1]]), placed("replaced", [[1]]));
  const alter = (step, resources, extra = {}) => session.send(step, IncrementalAlterConfigs, { resources, ...extra });
  const describe = async (step, ...resources) => {
    await session.settle();
    await session.send(step, DescribeConfigs, { resources, includeSynonyms: true }, { pick });
  };
  const edited = (...edits) => [resource(TOPIC, "edited", ...edits)];

  await alter("one good resource among bad ones", [
    ...edited(["retention.ms", " +7000"], ["cleanup.policy", "compact", APPEND], ["min.cleanable.dirty.ratio", "1"]),
    ...["missing", "", "a b"].map((name) => resource(TOPIC, name, ["retention.ms", "1"])),
    ...["2", "9", "x"].map((name) => resource(BROKER, name, ["log.retention.ms", "1"])),
    resource(BROKER_LOGGER, "1", ["no.such.logger", "INFO"]),
    resource(1, "edited", ["retention.ms", "1"]),
  ]);
  await alter("a resource twice", [...edited(["segment.ms", "1"]), ...edited(["segment.ms", "2"])]);
  const mistakes = [
    [
      ["segment.ms", "1"],
      ["segment.ms", "2"],
    ],
    [["segment.ms", null]],
    [["segment.ms", "1", APPEND]],
    [["no.such.key", "1"]],
    [["no.such.key", null, DELETE]],
    [["cleanup.policy", "shred", APPEND]],
    [
      ["segment.ms", "5"],
      ["retention.ms", "soon"],
    ],
    [
      ["min.compaction.lag.ms", "9"],
      ["max.compaction.lag.ms", "8"],
    ],
  ];
  for (const edits of mistakes) await alter(JSON.stringify(edits), edited(...edits));
  await alter("a list and a deletion", edited(["cleanup.policy", "delete", SUBTRACT], ["flush.ms", null, DELETE]));
  await alter("validating only", edited(["segment.ms", "9"]), { validateOnly: true });

  const brokerEdits = [
    ["log.retention.ms", "90000000"],
    ["log.retention.ms", "soon"],
    ["num.io.threads", "8"],
    ["num.io.threads", "0"],
    ["log.dirs", "/tmp"],
    ["queued.max.requests", "5"],
    ["log.retention.hours", "5"],
    ["leader.replication.throttled.rate", "1000000"],
    ["leader.replication.throttled.rate", "-1"],
    ["ssl.keystore.location", "/tmp"],
    ["listener.name.plaintext.max.connections", "500"],
    ["listener.name.plaintext.max.connections", "many"],
    ["my.plugin.setting", "hush"],
    ["log.cleanup.policy", "compact", APPEND],
    ["log.cleanup.policy", null, DELETE],
    ["log.retention.ms", "1", APPEND],
  ];
  for (const name of ["", "1"]) {
    for (const edit of brokerEdits)
      await alter(`${JSON.stringify(edit)} for "${name}"`, [resource(BROKER, name, edit)]);
  }
  await alter("one broker's key for all", [resource(BROKER, "", ["ssl.client.auth", "none"])]);
  for (const edit of [
    ["root", "LOUD"],
    ["root", null, DELETE],
    ["root", "INFO", APPEND],
    ["root", "INFO"],
  ]) {
    await alter(`the logger ${JSON.stringify(edit)}`, [resource(BROKER_LOGGER, "1", edit)]);
  }

  await session.call(AlterConfigs, { resources: [resource(TOPIC, "replaced", ["segment.ms", "5"])] });
  const replacements = [
    resource(TOPIC, "replaced", ["flush.ms", "5"]),
    resource(TOPIC, "edited", ["flush.ms", null]),
    resource(TOPIC, "missing"),
    resource(BROKER_LOGGER, "1", ["root", "INFO"]),
  ];
  await session.send("one good resource among bad ones", AlterConfigs, { resources: replacements });

  const only = (type, name, ...configurationKeys) => ({ ...resource(type, name), configurationKeys });
  await describe("every setting of a topic", resource(TOPIC, "edited"));
  await describe("a replaced config", only(TOPIC, "replaced", "segment.ms", "flush.ms", "no.such.key"));
  await describe("the cluster's defaults", resource(BROKER, ""));
  await describe(
    "a broker",
    only(
      BROKER,
      "1",
      ...new Set(
        brokerEdits.map(([key]) => key).filter((key) => !/log\.dirs|hours|queued|^ssl|threads|connections/.test(key)),
      ),
    ),
  );
  await describe(
    "bad resources",
    ...[
      [TOPIC, "missing"],
      [TOPIC, "a b"],
      [BROKER, "2"],
      [BROKER, "x"],
      [BROKER_LOGGER, ""],
      [BROKER_LOGGER, "2"],
    ].map(([type, name]) => resource(type, name)),
  );
  await session.call(AlterConfigs, { resources: [resource(BROKER, ""), resource(BROKER, "1")] });
}
