import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { parse } from "yaml";
import { METRICS_BY_SOURCE } from "../../scripts/docs/metrics.ts";
import { packagePath } from "../../src/base/package.ts";

describe("the alert rules", () => {
  it("use only metrics that nodes report, and each says what to do", () => {
    const reported = Object.values(METRICS_BY_SOURCE).flatMap((metrics) => metrics.map(({ name }) => name));
    const rules = parse(readFileSync(packagePath("deploy", "alerts.yml"), "utf8")).groups.flatMap(
      (group) => group.rules,
    );
    assert.ok(rules.length > 0);
    for (const { alert, expr, annotations } of rules) {
      for (const name of expr.match(/pontoon_\w+/g)) assert.ok(reported.includes(name), `${alert} uses ${name}`);
      assert.ok(annotations.summary && annotations.action, alert);
    }
  });
});
