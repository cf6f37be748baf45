// Once a controller is Apache's the migration is over, and there may be no gRPC service left to ask.
import { messageOf, OperatorError } from "../../src/base/errors.ts";
import type { Settings } from "../../src/base/settings.ts";
import { controllerListenerNameOf, formatVoters, VOTERS_KEY, votersOf } from "../../src/node/config.ts";
import { levelsRefusal } from "../../src/node/joining.ts";
import { askVoter } from "../../src/raft/observer/ask-voter.ts";
import { readLogDirectories } from "./broker-directories.ts";
import type { ClusterFacts } from "./broker-guards.ts";
import { quorumDialOf } from "./broker-logins.ts";

/**
 * From the voters that a broker's file names. Undefined unless one of Apache's answers. If no voter does,
 * `onSilence` is told why, since they may be Apache's all the same, and have refused the file's login.
 */
export async function clusterFactsFromApache(
  settings: Settings,
  onSilence: (reasons: string) => void,
): Promise<ClusterFacts | undefined> {
  if (settings.optional("process.roles") !== "broker") return undefined;
  const voters = votersOf(settings);
  const dial = await quorumDialOf(settings);
  const stored = readLogDirectories(settings).map(({ meta }) => meta?.optional("cluster.id"));
  const claimed = stored.find((id) => id !== undefined) ?? settings.optional("cluster.id");
  const outcomes = await Promise.allSettled(voters.map((voter) => askVoter(voter, dial, claimed)));
  const answers = outcomes.flatMap((outcome) => (outcome.status === "fulfilled" ? [outcome.value] : []));
  const failures = outcomes.flatMap((outcome) => (outcome.status === "rejected" ? [messageOf(outcome.reason)] : []));
  if (answers.length === 0) onSilence(failures.join("; "));
  const stock = answers.filter(({ kind }) => kind === "stock");
  const answer = stock.find(({ voter, leaderId }) => leaderId === voter.id) ?? stock[0];
  if (!answer) return undefined;
  const { clusterId } = answer;
  if (clusterId === undefined || clusterId !== (claimed ?? clusterId)) {
    throw new OperatorError(
      claimed === undefined
        ? `The log directories in ${settings.source} have no meta.properties with a cluster.id.`
        : `This broker is of cluster ${claimed}, but controller ${answer.voter.id} is of another.`,
      `Run this on the broker's own machine, and check log.dirs and ${VOTERS_KEY}.`,
      "refused",
    );
  }
  return {
    clusterId,
    voters: formatVoters(voters),
    controllerListenerName: controllerListenerNameOf(settings),
    phase: "finalized",
    canUpgradeBrokers: true,
    targets: [],
    closedTargets: [],
    brokers: [],
    next: "",
    pontoonRefusal: levelsRefusal(answer),
  };
}
