import type { Access, ScramCredential } from "../../metadata/access.ts";
import type { AclTable } from "../../metadata/acls.ts";
import { ScramMechanism } from "../../protocol/messages/scram-credentials.ts";
import { SCRAM_NAMES, type ScramName } from "../sasl/scram.ts";

export type Credential = ScramCredential & { readonly mechanism: ScramName };

/** Where the cluster keeps its users and ACLs. A call rejects with an OperatorError if they cannot be known. */
export interface Directory {
  credentialsOf(user: string): Promise<Credential[]>;
  /** At least those on the cluster. */
  acls(): Promise<AclTable>;
}

export function directoryOf({ credentials, acls }: Access): Directory {
  return {
    credentialsOf: async (user) =>
      SCRAM_NAMES.flatMap((mechanism) => {
        const credential = credentials.get(user)?.get(ScramMechanism[mechanism]);
        return credential ? [{ ...credential, mechanism }] : [];
      }),
    acls: async () => acls,
  };
}
