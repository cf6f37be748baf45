import { Command } from "commander";
import { OperatorError } from "../../src/base/errors.ts";
import type { Broker } from "../../src/control/messages.ts";
import { confirm } from "../confirm.ts";
import { count } from "../output.ts";
import type { RemoteFlags } from "../remote.ts";
import { type Listing, reportList } from "./list.ts";
import { changingVerb, connect, natural, readingVerb, reportResults } from "./verb.ts";

const BROKERS: Listing<Broker> = {
  name: "brokers",
  columns: {
    BROKER: ({ id }) => id,
    KIND: ({ kind }) => kind,
    STATE: ({ state }) => state,
    RACK: ({ rack }) => rack,
    LISTENERS: ({ listeners }) => listeners,
  },
};

export function brokersCommand(): Command {
  return new Command("brokers")
    .addCommand(
      readingVerb("list", "list every registered broker", "pontoon brokers list").action(async (flags) =>
        reportList(flags, BROKERS, await (await connect(flags)).listBrokers()),
      ),
    )
    .addCommand(
      changingVerb("unregister", "forget a broker that is stopped for good", "pontoon brokers unregister 4")
        .argument("<id>", "its node.id", natural)
        .action(unregister),
    );
}

async function unregister(id: number, flags: RemoteFlags): Promise<void> {
  const client = await connect(flags);
  const broker = (await client.listBrokers()).find((each) => each.id === id);
  if (!broker) throw new OperatorError(`Broker ${id} is not registered.`, "See `pontoon brokers list`.");
  let [held, alone] = [0, 0];
  for await (const { isr } of client.listPartitions({ broker: id })) {
    held++;
    if (isr.length === 1 && isr[0] === id) alone++;
  }
  await confirm(flags, [
    `Broker ${id}, which is ${broker.state}, will be unregistered.`,
    ...(held > 0 ? [`It has ${count(held, "replica")}, which will stay assigned to it until you reassign them.`] : []),
    ...(alone > 0 ? [`It has the only full copy of ${count(alone, "partition")}. Keep its disks.`] : []),
  ]);
  reportResults(flags, await client.unregisterBroker(id), "unregistered");
}
