import { assertSameAsApache } from "../admin/differential/compare.ts";
import { describeWithKafka } from "../support/kafka.ts";

describeWithKafka("an admin script with mistakes in it, forwarded by stock brokers", (kafka) => {
  it("gives the same with Pontoon's controller as with Apache's", () => assertSameAsApache(kafka.workspace, "stock"));
});
