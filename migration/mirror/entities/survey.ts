import { systemRandom } from "../../../src/base/random.ts";
import { EMPTY_IMAGE } from "../../../src/metadata/image.ts";
import { MalformedZnode } from "../../zookeeper/json.ts";
import type { Passwords } from "../../zookeeper/passwords.ts";
import { oversizeOf } from "../../zookeeper/znodes.ts";
import type { ZooKeeper } from "../../zookeeper/zookeeper.ts";
import { needsRaisedLevel } from "../level.ts";
import { LockedZnode } from "./broker-configs.ts";
import { compareEntity, Entities, entitySlicesOf } from "./entities.ts";

export interface EntitySurvey {
  readonly counts: Readonly<Record<"acls" | "quotas" | "credentials" | "tokens", number>>;
  /** It has SCRAM users or tokens. */
  readonly needsRaisedLevel: boolean;
  /** Brokers' configs with a password that the given secrets do not open. */
  readonly locked: readonly LockedZnode[];
  readonly malformed: readonly MalformedZnode[];
}

/** What an import would make of the entities. It only reads. */
export async function surveyEntities(zookeeper: ZooKeeper, passwords: Passwords): Promise<EntitySurvey> {
  const entities = new Entities(passwords);
  const counts = { acls: 0, quotas: 0, credentials: 0, tokens: 0 };
  const survey = { counts, needsRaisedLevel: false, locked: [] as LockedZnode[], malformed: [] as MalformedZnode[] };
  for (const slice of entitySlicesOf(await entities.allPaths(zookeeper, EMPTY_IMAGE))) {
    for (const view of await entities.read(zookeeper, slice)) {
      const mismatch = (view.znode && oversizeOf(view.path, view.znode.data)) ?? compareEntity(EMPTY_IMAGE, view);
      if (mismatch instanceof MalformedZnode) {
        survey[mismatch instanceof LockedZnode ? "locked" : "malformed"].push(mismatch);
        continue;
      }
      for (const record of view.kind.recordsFor(view.path, mismatch.changes, EMPTY_IMAGE, systemRandom)) {
        counts.acls += Number(record.type === "AccessControlEntry");
        counts.quotas += Number(record.type === "ClientQuota");
        counts.credentials += Number(record.type === "UserScramCredential");
        counts.tokens += Number(record.type === "DelegationToken");
        survey.needsRaisedLevel ||= needsRaisedLevel(record);
      }
    }
  }
  return survey;
}
