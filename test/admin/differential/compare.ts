import assert from "node:assert/strict";
import { isDeepStrictEqual } from "node:util";
import type { Workspace } from "../../../migration/rehearsal/workspace.ts";
import { startApacheTools } from "../../support/apache-tools.ts";
import { startApache, startPontoon } from "./clusters.ts";
import { configRequests, configValues, keysDescribedBy } from "./config-script.ts";
import { clusterRequests, groupRequests, partitionRequests, recordRequests, topicRequests } from "./request-script.ts";
import { Session } from "./session.ts";
import { clusterTools, partitionTools, recordTools, topicTools } from "./tool-script.ts";

const PARTS = [
  topicRequests,
  partitionRequests,
  recordRequests,
  groupRequests,
  clusterRequests,
  configRequests,
  configValues,
  topicTools,
  recordTools,
  partitionTools,
  clusterTools,
];

/** Legacy brokers ignore a change that keeps the leader epoch, so Pontoon's controller makes none. */
const DEPARTURES = ["the leader epoch after a move has begun"];

/** Runs the script on Apache Kafka and on Pontoon's controller with these brokers. */
export async function assertSameAsApache(workspace: Workspace, brokers: "pontoon" | "stock") {
  const tools = startApacheTools(workspace);
  const subjects = await Promise.all([startApache(workspace, tools), startPontoon(workspace, brokers)]);
  const run = await tools;
  const sessions = subjects.map((subject) => new Session(subject, run, workspace));
  try {
    const [apacheKeys] = await Promise.all(sessions.map(keysDescribedBy));
    for (const part of PARTS) await Promise.all(sessions.map((session) => part(session, apacheKeys)));
  } finally {
    for (const session of sessions) session.close();
    for (const subject of subjects) await subject.close?.();
  }
  const [apache, pontoon] = sessions.map(({ transcript }) => transcript);
  const differing = [...apache.keys()].filter((step) => !isDeepStrictEqual(apache.get(step), pontoon.get(step)));
  const unexpected = differing.filter((step) => !DEPARTURES.includes(step));
  const resultsOf = (transcript) => Object.fromEntries(unexpected.map((step) => [step, transcript.get(step)]));
  assert.deepEqual(resultsOf(pontoon), resultsOf(apache));
  assert.deepEqual(differing, DEPARTURES, "a step that is listed as a departure no longer differs");
}
