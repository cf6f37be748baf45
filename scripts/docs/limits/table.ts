import { table } from "../markdown.ts";
import { CONNECTIONS, OPERATORS, REQUESTS } from "./network.ts";
import { BROKERS, CONTROLLERS, COORDINATORS } from "./state.ts";

const PARTS = {
  "Connections to a Kafka listener": CONNECTIONS,
  "Requests and replies": REQUESTS,
  Brokers: BROKERS,
  "Groups and transactions": COORDINATORS,
  Controllers: CONTROLLERS,
  "gRPC and HTTP": OPERATORS,
};

export function limitsTable(): string {
  const rows = Object.entries(PARTS).flatMap(([heading, ofPart]) => [[`**${heading}**`, "", ""], ...ofPart]);
  return table(["What", "Limit", "Past it"], rows);
}
