import assert from "node:assert/strict";
import { topicEntries } from "../../src/admin/describe-configs.ts";
import { EffectiveSettings } from "../../src/admin/effective-settings.ts";
import { EMPTY_IMAGE } from "../../src/metadata/image.ts";

describe("an imported topic's configs", () => {
  it("are described with the value of a retired key, and without that of a plug-in's", () => {
    const config = new Map(Object.entries({ "message.format.version": "3.0", "vault.token": "hunter2" }));
    const entries = topicEntries(config, EMPTY_IMAGE, new EffectiveSettings(1, new Map()));
    assert.deepEqual(
      entries.filter(({ name }) => config.has(name)).map(({ value, isSensitive }) => [value, isSensitive]),
      [
        ["3.0", false],
        [null, true],
      ],
    );
    assert.doesNotMatch(JSON.stringify(entries), /hunter2/);
  });
});
