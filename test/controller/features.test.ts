import assert from "node:assert/strict";
import { ApiVersions } from "../../src/protocol/messages/api-versions.ts";
import { ControllerRegistration } from "../../src/protocol/messages/controller-registration.ts";
import { UpdateFeatures, UpgradeType } from "../../src/protocol/messages/update-features.ts";
import { controllerPerTest, errorOf } from "../support/controller.ts";

describe("feature levels", () => {
  const start = controllerPerTest();

  async function setUp() {
    const controller = await start();
    return {
      controller,
      set: (maxVersionLevel, upgradeType = UpgradeType.UPGRADE, extra = {}) =>
        controller.call(UpdateFeatures, {
          featureUpdates: [{ feature: "metadata.version", maxVersionLevel, upgradeType }],
          ...extra,
        }),
      level: async () => (await controller.call(ApiVersions, {})).finalizedFeatures[0].maxVersionLevel,
    };
  }

  it("go down only as far as the log's records allow, and last across a restart", async () => {
    const { controller, set, level } = await setUp();
    assert.equal(errorOf(await set(16, UpgradeType.UNSAFE_DOWNGRADE)), "INVALID_UPDATE_VERSION");
    assert.equal(errorOf(await set(18, UpgradeType.SAFE_DOWNGRADE, { validateOnly: true })), "NONE");
    assert.equal(await level(), 21);
    assert.equal(errorOf(await set(17, UpgradeType.SAFE_DOWNGRADE)), "NONE");
    await controller.restart();
    assert.equal(await level(), 17);
  });

  it("do not rise past what a registered broker supports, even one that is down", async () => {
    const { controller, set, level } = await setUp();
    await set(17, UpgradeType.SAFE_DOWNGRADE);
    await controller.register(1, {
      features: [{ name: "metadata.version", minSupportedVersion: 1, maxSupportedVersion: 19 }],
    });
    assert.match((await set(20)).errorMessage, /Broker 1 lacks that level/);
    assert.deepEqual([errorOf(await set(19)), await level()], ["NONE", 19]);
  });

  it("do not rise past what a voter has registered", async () => {
    const { controller, set, level } = await setUp();
    await set(17, UpgradeType.SAFE_DOWNGRADE);
    await controller.call(ControllerRegistration, {
      controllerId: 100,
      features: [{ name: "metadata.version", minSupportedVersion: 1, maxSupportedVersion: 19 }],
      incarnationId: `${"a".repeat(21)}A`,
    });
    assert.match((await set(20)).errorMessage, /Controller 100 lacks that level/);
    assert.deepEqual([errorOf(await set(19)), await level()], ["NONE", 19]);
  });
});
