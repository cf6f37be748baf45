// A request changes one credential of each user. The salted password is never stored, only the keys made from it.
import { groupBy } from "../../base/group-by.ts";
import { credentialRecord } from "../../metadata/access-records.ts";
import type { Image } from "../../metadata/image.ts";
import type { MetadataRecord } from "../../metadata/records.ts";
import { KafkaError } from "../../protocol/error-codes.ts";
import type { RequestOf } from "../../protocol/message.ts";
import { AlterUserScramCredentials, ScramMechanism } from "../../protocol/messages/scram-credentials.ts";
import { MIN_SCRAM_ITERATIONS, SCRAM_NAMES, scramKeysOf } from "../../security/sasl/scram.ts";
import { checkLevelAllows } from "../access-levels.ts";
import { decideEach, outcomeOf, SUCCESS } from "../decision.ts";
import { controllerApi } from "./controller-api.ts";

type Request = RequestOf<typeof AlterUserScramCredentials>;
type Change = Request["deletions"][number] | Request["upsertions"][number];

const MAX_ITERATIONS = 16_384;
const MAX_SALT_BYTES = 1_024;

export const alterUserScramCredentials = controllerApi(AlterUserScramCredentials, {
  async handle(request, leadership) {
    if (request.upsertions.length > 0) await checkLevelAllows("SCRAM", leadership);
    const results = await leadership.decide((start) =>
      decideEach(
        start,
        changesByUser(request),
        ([user, changes], image) => {
          if (changes.length > 1) throw new KafkaError("DUPLICATE_RESOURCE", "The request changes this user twice.");
          return { records: changes.map((change) => recordOf(image, change)), result: { user, ...SUCCESS } };
        },
        ([user], error) => ({ user, ...outcomeOf(error) }),
      ),
    );
    return { results };
  },
  refuse: (request, outcome) => ({ results: changesByUser(request).map(([user]) => ({ user, ...outcome })) }),
});

function changesByUser({ deletions, upsertions }: Request): [string, Change[]][] {
  return groupBy([...deletions, ...upsertions], ({ name }) => name);
}

function recordOf({ access }: Image, change: Change): MetadataRecord {
  const { name, mechanism } = change;
  const unacceptable = (message: string): KafkaError => new KafkaError("UNACCEPTABLE_CREDENTIAL", message);
  if (name === "") throw unacceptable("The user has no name.");
  const scramName = SCRAM_NAMES.find((each) => ScramMechanism[each] === mechanism);
  if (!scramName) throw new KafkaError("UNSUPPORTED_SASL_MECHANISM", `Use ${SCRAM_NAMES.join(" or ")}.`);
  if (!("saltedPassword" in change)) {
    if (access.credentials.get(name)?.has(mechanism)) return credentialRecord(name, mechanism, undefined);
    throw new KafkaError("RESOURCE_NOT_FOUND", `The user has no ${scramName} credential.`);
  }
  const { salt, iterations, saltedPassword } = change;
  if (iterations < MIN_SCRAM_ITERATIONS || iterations > MAX_ITERATIONS) {
    throw unacceptable(`The iterations must be from ${MIN_SCRAM_ITERATIONS} to ${MAX_ITERATIONS}.`);
  }
  if (salt.length > MAX_SALT_BYTES) throw unacceptable(`The salt may have at most ${MAX_SALT_BYTES} bytes.`);
  if (saltedPassword.length === 0) throw unacceptable("The salted password is empty.");
  return credentialRecord(name, mechanism, { salt, iterations, ...scramKeysOf(scramName, saltedPassword) });
}
