import assert from "node:assert/strict";
import { ControllerRegistration } from "../../src/protocol/messages/controller-registration.ts";
import { controllerPerTest, errorOf } from "../support/controller.ts";

describe("ControllerRegistration", () => {
  const start = controllerPerTest();
  const features = [{ name: "metadata.version", minSupportedVersion: 7, maxSupportedVersion: 29 }];
  const request = { controllerId: 100, incarnationId: `${"a".repeat(21)}A`, features };

  it("logs a voter's levels once, and no others unasked, since an earlier release cannot read the record", async () => {
    const controller = await start();
    assert.equal(controller.image().controllers.size, 0);
    assert.equal(errorOf(await controller.call(ControllerRegistration, request)), "NONE");
    const { endOffset, controllers } = controller.image();
    assert.deepEqual(controllers.get(100).features, features);
    await controller.call(ControllerRegistration, request);
    assert.equal(controller.image().endOffset, endOffset);
  });

  it("refuses a node that is not a voter", async () => {
    const controller = await start();
    const reply = await controller.call(ControllerRegistration, { ...request, controllerId: 7 });
    assert.equal(errorOf(reply), "UNKNOWN_CONTROLLER_ID");
  });
});
