// For Apache's tools with --bootstrap-controller. A default comes from this controller's file, as it does in Kafka.
import { describeConfigs as describe } from "../../admin/describe-configs.ts";
import { DescribeConfigs } from "../../protocol/messages/describe-configs.ts";
import { controllerApi } from "./controller-api.ts";

export const describeConfigs = controllerApi(DescribeConfigs, {
  handle: async (request, { ledger, config }) => describe(request, ledger.released, config.settings),
  refuse: ({ resources }, outcome) => ({ results: resources.map((resource) => ({ ...resource, ...outcome })) }),
  isSettled: () => true,
});
