import { describeWithKafka } from "../support/kafka.ts";
import { assertSameAsApache } from "./differential/compare.ts";

describeWithKafka("an admin script with mistakes in it", (kafka) => {
  it("gives the results, error codes and tool output on Pontoon that it gives on Apache Kafka", () =>
    assertSameAsApache(kafka.workspace, "pontoon"));
});
