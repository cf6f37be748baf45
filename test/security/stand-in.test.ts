import assert from "node:assert/strict";
import { LOOPBACK } from "../../migration/rehearsal/ports.ts";
import { Settings } from "../../src/base/settings.ts";
import { tcpDial } from "../../src/network/client.ts";
import { ErrorCode } from "../../src/protocol/error-codes.ts";
import { SaslHandshake } from "../../src/protocol/messages/sasl.ts";
import { LOGIN_MODULES } from "../../src/security/listener-settings.ts";
import { formatLoginModule, jaasKeyOf } from "../../src/security/sasl/jaas.ts";
import { plainStandInOf } from "../../src/security/sasl/stand-in.ts";
import { PontoonCluster, type PontoonNode } from "../support/pontoon-cluster.ts";
import { waitFor } from "../support/wait.ts";

const SCRAM = "SCRAM-SHA-256";
const SCRAM_QUORUM = {
  "listener.security.protocol.map": "CONTROLLER:SASL_PLAINTEXT",
  "connection.failed.authentication.delay.ms": "0",
  "sasl.mechanism.controller.protocol": SCRAM,
  "sasl.enabled.mechanisms": SCRAM,
  [jaasKeyOf("CONTROLLER", SCRAM)]: `${LOGIN_MODULES.get(SCRAM)} required username="kafka" password="secret";`,
};

/** The logins that `migrate controller --to kafka` writes. */
function swappedLogins({ configFile }: PontoonNode) {
  const options = plainStandInOf(Settings.fromFile(configFile), "CONTROLLER");
  return {
    "sasl.mechanism.controller.protocol": "PLAIN",
    "sasl.enabled.mechanisms": `${SCRAM},PLAIN`,
    [jaasKeyOf("CONTROLLER", "PLAIN")]: formatLoginModule({ className: LOGIN_MODULES.get("PLAIN"), options }),
  };
}

async function askForPlain({ port }: PontoonNode) {
  const client = tcpDial("test")({ host: LOOPBACK, port });
  try {
    const { errorCode, mechanisms } = await client.call(SaslHandshake, { mechanism: "PLAIN" });
    return { isServed: errorCode === ErrorCode.NONE, mechanisms };
  } finally {
    client.close();
  }
}

describe("a quorum that logs in by SCRAM", () => {
  let cluster: PontoonCluster;
  afterEach(() => cluster?.close());

  it("serves PLAIN only while a voter has been swapped, and never lists it", async () => {
    cluster = await PontoonCluster.start({ controllers: 3, brokers: 0, controllerProperties: SCRAM_QUORUM });
    await waitFor("every voter to have the log", () =>
      cluster.controllers.every((node) => node.controllerNode.controller.ledger.committed.endOffset > 0n),
    );
    const leader = cluster.activeController();
    const [swapped, standby] = cluster.controllers.filter((node) => node !== leader);
    const allAnswer = (isServed: boolean) =>
      waitFor(`PLAIN to be ${isServed ? "served" : "refused"}`, async () => {
        const answers = await Promise.all([leader, standby].map(askForPlain));
        for (const { mechanisms } of answers) assert.deepEqual(mechanisms, [SCRAM]);
        return answers.every((answer) => answer.isServed === isServed);
      });
    assert.deepEqual(await askForPlain(leader), { isServed: false, mechanisms: [SCRAM] });

    await swapped.restart(swappedLogins(swapped));
    await waitFor("it to fetch", () => swapped.controllerNode.quorum.status().highWatermark > 0n);
    await allAnswer(true);

    await swapped.restart();
    await allAnswer(false);
  });
});
