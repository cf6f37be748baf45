import type { JSX } from "preact";
import type { BrokerStatus__Output as Broker } from "../../../generated/pontoon/v1/BrokerStatus.ts";
import type { QuorumMember__Output as Member } from "../../../generated/pontoon/v1/QuorumMember.ts";
import { Badge, Card, count, number, Prose, Table } from "./parts.tsx";
import { isHeardFrom, type QuorumView, type Status, votersOf, wordOf } from "./status.ts";

const KINDS: Readonly<Record<string, string>> = {
  legacy: "Legacy (ZooKeeper mode)",
  stock: "Stock (KRaft mode)",
  pontoon: "Pontoon",
};

export function Brokers({ status: { brokers } }: { readonly status: Status }): JSX.Element {
  const upgraded = brokers.filter(({ kind }) => kind !== "BROKER_KIND_LEGACY").length;
  const rows = brokers.map((broker) => ({
    key: broker.id,
    cells: [broker.id, KINDS[wordOf(broker.kind, "BROKER_KIND_")], broker.release || "–", brokerHealth(broker)],
  }));
  return (
    <Card title="Brokers" aside={<span class="quiet">{`${upgraded} of ${brokers.length} upgraded`}</span>}>
      <Table headings={["Broker", "Kind", "Release", "Health"]} rows={rows} empty="No broker is known." />
    </Card>
  );
}

function brokerHealth({ alive, problem }: Broker): JSX.Element {
  const badge =
    alive && !problem ? <Badge tone="good">Up</Badge> : <Badge tone="bad">{alive ? "In trouble" : "Down"}</Badge>;
  return (
    <span>
      {badge} <Prose text={problem} />
    </span>
  );
}

export function Quorum({ quorum }: { readonly quorum: QuorumView | undefined }): JSX.Element {
  const rows = votersOf(quorum).map((voter) => ({
    key: voter.id,
    cells: [
      voter.id,
      voter.role === "leader" ? "Active" : "Standby",
      Number(voter.lag) < 0 ? "–" : count(voter.lag, "record"),
      voterHealth(voter),
    ],
  }));
  const aside = quorum && <span class="quiet">{`Epoch ${quorum.epoch}, offset ${number(quorum.highWatermark)}`}</span>;
  return (
    <Card title="Quorum" aside={aside}>
      <Table
        headings={["Controller", "Role", "Lag", "Health"]}
        rows={rows}
        empty="No active controller has answered."
      />
    </Card>
  );
}

function voterHealth(voter: Member): JSX.Element {
  const silentMs = Number(voter.lastFetchMsAgo);
  if (isHeardFrom(voter)) return <Badge tone="good">Up</Badge>;
  if (silentMs < 0) return <Badge tone="bad">Not heard from</Badge>;
  return <Badge tone="bad">{`Silent for ${number(Math.round(silentMs / 1000))} s`}</Badge>;
}
