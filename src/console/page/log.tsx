import type { JSX } from "preact";
import type { JournalEntry, NodeView } from "../views.ts";
import { Badge, Card, Table, type Tone, timeOfDay } from "./parts.tsx";

const LEVELS: Readonly<Record<JournalEntry["level"], readonly [label: string, tone: Tone]>> = {
  info: ["Info", "plain"],
  warn: ["Warning", "warning"],
  error: ["Error", "bad"],
};

export function Log({ node }: { readonly node: NodeView }): JSX.Element {
  const rows = node.journal.toReversed().map(({ number, wallMs, level, message, details }) => ({
    key: number,
    cells: [
      <time key="time" title={new Date(wallMs).toString()}>
        {timeOfDay(wallMs)}
      </time>,
      <Badge key="level" tone={LEVELS[level][1]}>
        {LEVELS[level][0]}
      </Badge>,
      <div key="event">
        {message} <span class="details">{details}</span>
      </div>,
    ],
  }));
  return (
    <Card title="Log" aside={<span class="quiet">{`The latest from controller ${node.nodeId}`}</span>}>
      <Table headings={["Time", "Level", "Event"]} rows={rows} empty="Nothing has happened yet." />
    </Card>
  );
}
