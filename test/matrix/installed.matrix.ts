// The slow ways to use the package. `npm run check-package` has the quick ones. Needs kcat.
import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";
import { packagePath } from "../../src/base/package.ts";
import {
  assertDevTakesWrite,
  assertRehearsalStartsTraffic,
  INSTALL_TIMEOUT_MS,
  install,
  installedPontoon,
  pack,
  succeed,
} from "../package/installed.ts";
import { describeWithKafka } from "../support/kafka.ts";

describeWithKafka("Pontoon, installed outside the checkout", function (kafka) {
  this.timeout(2 * INSTALL_TIMEOUT_MS);

  it("passes a whole rehearsal, from a tarball", async () => {
    const { workspace } = kafka;
    await install(workspace, await pack(workspace));
    const { passed, to, traffic } = JSON.parse(
      await succeed(workspace, installedPontoon(workspace, "rehearse", "--json")),
    );
    assert.deepEqual([passed, to, traffic.lost], [true, "pontoon", 0]);
  });

  it("builds itself from a git URL of the last commit, and runs `dev` and `rehearse`", async () => {
    const { workspace } = kafka;
    const commit = await succeed(workspace, { program: "git", args: ["-C", packagePath(), "rev-parse", "HEAD"] });
    await install(workspace, `git+${pathToFileURL(packagePath())}#${commit.trim()}`);
    await assertDevTakesWrite(workspace);
    await assertRehearsalStartsTraffic(workspace);
  });
});
