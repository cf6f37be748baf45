import { UnregisterBroker } from "../../protocol/messages/unregister-broker.ts";
import { unregisterBroker as decideUnregistration } from "../brokers.ts";
import { SUCCESS } from "../decision.ts";
import { controllerApi } from "./controller-api.ts";

export const unregisterBroker = controllerApi(UnregisterBroker, {
  async handle({ brokerId }, leadership) {
    await leadership.decideExclusively((image) => decideUnregistration(image, brokerId, leadership.config));
    return SUCCESS;
  },
  refuse: (_request, outcome) => outcome,
});
