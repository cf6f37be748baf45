// How long a takeover, and a rollback with no restart, hold up a producer.
import { KafkaCluster } from "../migration/rehearsal/cluster.ts";
import { Controllers } from "../migration/rehearsal/controllers.ts";
import { Traffic } from "../migration/rehearsal/traffic.ts";
import { Workspace } from "../migration/rehearsal/workspace.ts";

const ROUNDS = 5;

await Workspace.use({}, async (workspace) => {
  const cluster = await KafkaCluster.start(workspace);
  const traffic = await Traffic.start(cluster);
  const controllers = await Controllers.init(workspace, cluster.broker(1).configFile);
  await controllers.start();

  const stallsMs = { start: [] as number[], rollback: [] as number[] };
  for (let round = 0; round < ROUNDS; round++) {
    for (const verb of ["start", "rollback"] as const) {
      const { longestStallMs } = await traffic.during(async () => {
        await controllers.json("migrate", verb, "--yes");
        // Creating a topic waits for the new controller to be at work.
        await cluster.admin.createTopic(`after-${verb}-${round}`);
      });
      stallsMs[verb].push(longestStallMs);
    }
  }
  for (const [verb, stalls] of Object.entries(stallsMs)) console.log(`migrate ${verb}: ${stalls.join(", ")} ms`);
  const { acknowledged, intact } = await traffic.finish();
  console.log(`${acknowledged} records, ${intact ? "all intact" : "NOT INTACT"}`);
});
