// Who may create, grow, delete and configure topics, and configure brokers.
import { ZERO_UUID } from "../../base/uuid.ts";
import { ErrorCode } from "../../protocol/error-codes.ts";
import { AclOperation, AclResourceType } from "../../protocol/messages/acls.ts";
import { AlterConfigs, IncrementalAlterConfigs } from "../../protocol/messages/alter-configs.ts";
import { CreatePartitions } from "../../protocol/messages/create-partitions.ts";
import { CreateTopics } from "../../protocol/messages/create-topics.ts";
import { DeleteTopics } from "../../protocol/messages/delete-topics.ts";
import { DescribeConfigs, ResourceType } from "../../protocol/messages/describe-configs.ts";
import type { Caller } from "../acls/authorizer.ts";
import { type Denial, type Guard, guard, onCluster, onTopic, TOPIC_DENIAL } from "./guard.ts";
import { byItem } from "./items.ts";

const { ALTER, ALTER_CONFIGS, CREATE, DELETE, DESCRIBE, DESCRIBE_CONFIGS } = AclOperation;
const { TOPIC } = AclResourceType;

const NO_SUCH_ID: Denial = { errorCode: ErrorCode.UNKNOWN_TOPIC_ID, errorMessage: "There is no such topic." };

/** `isExempt` names further topics that the caller may create. */
export function createTopicsGuard(isExempt: (caller: Caller, name: string) => boolean): Guard {
  return guard(CreateTopics, (request, judging) => {
    const { caller } = judging;
    return byItem(request, judging, {
      items: "topics",
      results: "topics",
      judge: ({ name }) =>
        caller.hasOnCluster(CREATE) || isExempt(caller, name) ? undefined : onTopic(caller, CREATE, name),
      refuse: ({ name }, denial) => ({ name, ...denial }),
      amend(topic) {
        const { name = "", topicId, errorCode, errorMessage } = topic;
        if (errorCode || caller.has(DESCRIBE_CONFIGS, TOPIC, name)) return topic;
        return { name, topicId, errorCode, errorMessage, topicConfigErrorCode: TOPIC_DENIAL.errorCode };
      },
    });
  });
}

/** Apache's KRaft controller also takes Delete on the cluster. Its ZooKeeper mode does not, so nor does this. */
const deleteTopics = guard(DeleteTopics, (request, judging) => {
  const { caller, version, site } = judging;
  if (version < 6) {
    return byItem(request, judging, {
      items: "topicNames",
      results: "responses",
      judge: (name) => onTopic(caller, DELETE, name),
      refuse: (name, denial) => ({ name, ...denial }),
    });
  }
  const { topicNames } = site.image();
  return byItem(request, judging, {
    items: "topics",
    results: "responses",
    judge({ name, topicId }) {
      const ofName = name === null ? undefined : onTopic(caller, DELETE, name);
      if (ofName || topicId === ZERO_UUID) return ofName;
      // The handler's image may be ahead, so an id that is unknown here is not passed on unjudged.
      const known = topicNames.get(topicId);
      return known === undefined ? NO_SUCH_ID : (onTopic(caller, DESCRIBE, known) ?? onTopic(caller, DELETE, known));
    },
    refuse({ name, topicId }, denial) {
      const known = topicNames.get(topicId);
      return { name: name ?? (known && caller.has(DESCRIBE, TOPIC, known) ? known : null), topicId, ...denial };
    },
  });
});

interface Configured {
  readonly resourceType: number;
  readonly resourceName: string;
}

function configRule(
  caller: Caller,
  operation: number,
): { judge(resource: Configured): Denial | undefined; refuse(resource: Configured, denial: Denial): Configured } {
  return {
    judge: ({ resourceType, resourceName }) =>
      resourceType === ResourceType.TOPIC ? onTopic(caller, operation, resourceName) : onCluster(caller, operation),
    refuse: ({ resourceType, resourceName }, denial) => ({ resourceType, resourceName, ...denial }),
  };
}

export const TOPIC_GUARDS: readonly Guard[] = [
  createTopicsGuard(() => false),
  deleteTopics,
  guard(CreatePartitions, (request, judging) =>
    byItem(request, judging, {
      items: "topics",
      results: "results",
      judge: ({ name }) => onTopic(judging.caller, ALTER, name),
      refuse: ({ name }, denial) => ({ name, ...denial }),
    }),
  ),
  guard(DescribeConfigs, (request, judging) =>
    byItem(request, judging, {
      items: "resources",
      results: "results",
      ...configRule(judging.caller, DESCRIBE_CONFIGS),
    }),
  ),
  guard(AlterConfigs, (request, judging) =>
    byItem(request, judging, {
      items: "resources",
      results: "responses",
      ...configRule(judging.caller, ALTER_CONFIGS),
    }),
  ),
  guard(IncrementalAlterConfigs, (request, judging) =>
    byItem(request, judging, {
      items: "resources",
      results: "responses",
      ...configRule(judging.caller, ALTER_CONFIGS),
    }),
  ),
];
