// What a legacy broker writes to ZooKeeper for its clients, past any controller and under no fence. Each write is a
// request of its own, so others come between them, and the broker can die between them.
import { Paths } from "../../../migration/zookeeper/paths.ts";
import { encodeConfigChange } from "../../../migration/zookeeper/znodes.ts";
import { randomUuid } from "../../../src/base/uuid.ts";
import { route } from "../../../src/network/dispatch.ts";
import { ErrorCode } from "../../../src/protocol/error-codes.ts";
import { IncrementalAlterConfigs } from "../../../src/protocol/messages/alter-configs.ts";
import { AlterClientQuotas } from "../../../src/protocol/messages/client-quotas.ts";
import { CreateTopics } from "../../../src/protocol/messages/create-topics.ts";
import { DeleteTopics } from "../../../src/protocol/messages/delete-topics.ts";
import { configIn, configWrite, topicCreation, topicIn, topicsIn } from "../cluster.ts";
import type { LegacyBroker } from "./broker.ts";

const UNKNOWN_OUTCOME = ErrorCode.REQUEST_TIMED_OUT;

/** Over the brokers that it lists, and so over the gateway too. Returns the topic's id if it was made. */
export async function autoCreate(broker: LegacyBroker, name: string) {
  const { world, liveBrokers } = broker;
  if (liveBrokers.size < 2) return undefined;
  if ((await broker.atZooKeeper((tree) => !tree.get(Paths.topic(name)))) !== true) return undefined;
  const writeConfig = (tree) => {
    const winner = topicIn(tree, name);
    if (winner) world.promises.blankedBlindly(winner.topicId);
    return tree.multi([configWrite(tree, `topics/${name}`, [])]);
  };
  if (!(await broker.atZooKeeper(writeConfig))) return undefined;
  const topicId = randomUuid(world.random);
  const creation = topicCreation(name, topicId, [world.pickSome([...liveBrokers], 2)]);
  return (await broker.atZooKeeper((tree) => tree.multi([creation])))?.ok ? topicId : undefined;
}

export function directWriteRoutes(broker: LegacyBroker) {
  return [
    route(IncrementalAlterConfigs, async ({ resources: [{ resourceName, configs }] }) => ({
      responses: [
        {
          resourceName,
          errorCode: (await alterConfig(broker, `topics/${resourceName}`, configs[0])) ? 0 : UNKNOWN_OUTCOME,
        },
      ],
    })),
    route(AlterClientQuotas, async ({ entries: [{ entity, ops }] }) => {
      const change = { name: ops[0].key, value: String(ops[0].value) };
      const isWritten = await alterConfig(broker, `users/${entity[0].entityName}`, change);
      return { entries: [{ entity, errorCode: isWritten ? 0 : UNKNOWN_OUTCOME }] };
    }),
    route(CreateTopics, async ({ topics: [{ name }] }) => {
      if (!broker.controller.isActive) return { topics: [{ name, errorCode: ErrorCode.NOT_CONTROLLER }] };
      const topicId = await autoCreate(broker, name);
      return { topics: [{ name, topicId, errorCode: topicId ? 0 : UNKNOWN_OUTCOME }] };
    }),
    route(DeleteTopics, async ({ topics: [{ topicId }] }) => {
      if (!broker.controller.isActive) return { responses: [{ topicId, errorCode: ErrorCode.NOT_CONTROLLER }] };
      const isMarked = await broker.atZooKeeper((tree) => {
        const topic = topicsIn(tree).find((topic) => topic.topicId === topicId);
        return topic && tree.multi([{ type: "create", path: Paths.deleteTopic(topic.name) }]).ok;
      });
      return { responses: [{ topicId, errorCode: isMarked ? 0 : UNKNOWN_OUTCOME }] };
    }),
  ];
}

async function alterConfig(broker: LegacyBroker, entity: string, { name, value }) {
  const read = await broker.atZooKeeper((tree) => configIn(tree, entity));
  const write = (tree) => {
    for (const [key, found] of configIn(tree, entity)) {
      if (found !== read.get(key)) broker.world.promises.overwrittenBlindly(entity, key, read.get(key));
    }
    return tree.multi([configWrite(tree, entity, new Map(read).set(name, value))]);
  };
  const data = encodeConfigChange(entity);
  const announce = (tree) => tree.multi([{ type: "create", path: Paths.configChangePrefix, data, mode: "sequential" }]);
  return read && (await broker.atZooKeeper(write)) && broker.atZooKeeper(announce);
}
