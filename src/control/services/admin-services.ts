import type { ControlService } from "../service.ts";
import { aclMethods } from "./acls.ts";
import { clusterService } from "./cluster.ts";
import { configService } from "./configs.ts";
import { History } from "./history.ts";
import { partitionService } from "./partitions.ts";
import { quotaMethods } from "./quotas.ts";
import { type AdminHost, type OpenSession, Session } from "./session.ts";
import { topicService } from "./topics.ts";
import { userMethods } from "./users.ts";
import { metadataService } from "./watch.ts";

/** What every controller serves, with or without a plug-in. */
export function adminServices(host: AdminHost): ControlService[] {
  const open: OpenSession = (call) => new Session(host, call);
  return [
    topicService(open),
    configService(open),
    partitionService(open),
    clusterService(open, () => host.controller.active()),
    { name: "pontoon.v1.AccessService", methods: [...aclMethods(open), ...quotaMethods(open), ...userMethods(open)] },
    metadataService(open, new History(host.controller)),
  ];
}
