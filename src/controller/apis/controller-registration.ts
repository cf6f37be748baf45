// A voter tells which feature levels it has, so that Apache's active controller raises none past them.
import { metadataLevelOf } from "../../metadata/image.ts";
import { MetadataLevel } from "../../metadata/metadata-version.ts";
import { KafkaError } from "../../protocol/error-codes.ts";
import { ControllerRegistration } from "../../protocol/messages/controller-registration.ts";
import { SUCCESS } from "../decision.ts";
import { controllerApi } from "./controller-api.ts";

export const controllerRegistration = controllerApi(ControllerRegistration, {
  async handle({ controllerId, incarnationId, listeners, features }, leadership) {
    if (!leadership.quorum.status().voters.some(({ id }) => id === controllerId)) {
      throw new KafkaError("UNKNOWN_CONTROLLER_ID", `Node ${controllerId} is not in controller.quorum.voters.`);
    }
    await leadership.decide(function* (image) {
      if (metadataLevelOf(image) < MetadataLevel.CONTROLLERS) {
        throw new KafkaError(
          "UNSUPPORTED_VERSION",
          `Controllers register from metadata.version ${MetadataLevel.CONTROLLERS}.`,
        );
      }
      if (image.controllers.get(controllerId)?.incarnationId === incarnationId) return;
      yield [
        {
          type: "RegisterController",
          controllerId,
          incarnationId,
          zkMigrationReady: false,
          endPoints: listeners,
          features,
        },
      ];
    });
    return SUCCESS;
  },
  refuse: (_request, outcome) => outcome,
});
