// Topics and their partitions. The controller searches and pages, so the page holds one screenful at any size.
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Partition__Output as Partition } from "../../../generated/pontoon/v1/Partition.ts";
import type { Topic__Output as Topic } from "../../../generated/pontoon/v1/Topic.ts";
import { rpc } from "./calls.ts";
import { useLive } from "./hooks.ts";
import { Alert, Badge, Card, count, number, Table } from "./parts.tsx";

const PAGE_SIZE = 50;
/** A search walks every topic on the controller's own thread. */
const REFRESH_MS = 3_000;

export function Topics(): JSX.Element {
  const [contains, setContains] = useState("");
  const [unhealthy, setUnhealthy] = useState(false);
  const pages = usePages(JSON.stringify([contains, unhealthy]));
  const { value, problem } = useLive(
    (signal) => rpc("TopicService", "ListTopics", { contains: contains.trim(), unhealthy, page: pages.page }, signal),
    pages.key,
    REFRESH_MS,
  );
  const rows = (value?.topics ?? []).map((topic) => ({
    key: topic.name,
    cells: [
      <a key="name" href={`#topics/${topic.name}`}>
        {topic.name}
      </a>,
      number(topic.partitions),
      topic.replicationFactor,
      topicHealth(topic),
    ],
  }));
  const matches = value && pages.isFirst && <output class="quiet">{count(value.matchCount, "topic")}</output>;
  return (
    <Card title="Topics" aside={matches}>
      <search class="buttons">
        <input
          type="search"
          aria-label="Search topics"
          placeholder="Search by name"
          value={contains}
          onInput={(event) => setContains(event.currentTarget.value)}
        />
        <Filter label="Only unhealthy" isOn={unhealthy} onChange={setUnhealthy} />
      </search>
      <Alert problem={problem} />
      {value && (
        <Table headings={["Topic", "Partitions", "Replicas", "Health"]} rows={rows} empty="No topic matches." />
      )}
      <Pager pages={pages} nextToken={value?.nextPageToken} />
    </Card>
  );
}

export function Partitions({ topic }: { readonly topic: string }): JSX.Element {
  const [unhealthy, setUnhealthy] = useState(false);
  const pages = usePages(String(unhealthy));
  const { value, problem } = useLive(
    (signal) =>
      rpc("PartitionService", "ListPartitions", { topic, underReplicated: unhealthy, page: pages.page }, signal),
    pages.key,
    REFRESH_MS,
  );
  const rows = (value?.partitions ?? []).map((each) => ({
    key: each.partition,
    cells: [
      each.partition,
      each.leader < 0 ? "–" : each.leader,
      each.replicas.join(", "),
      each.isr.join(", "),
      partitionHealth(each),
    ],
  }));
  const headings = ["Partition", "Leader", "Replicas", "In sync", "Health"];
  return (
    <Card title={`Partitions of ${topic}`} aside={<a href="#topics">All topics</a>}>
      <Filter label="Only those short of replicas" isOn={unhealthy} onChange={setUnhealthy} />
      <Alert problem={problem} />
      {value && <Table headings={headings} rows={rows} empty="No partition matches." />}
      <Pager pages={pages} nextToken={value?.nextPageToken} />
    </Card>
  );
}

function topicHealth({ offline, underReplicated }: Topic): JSX.Element {
  if (offline > 0) return <Badge tone="bad">{`${number(offline)} offline`}</Badge>;
  if (underReplicated > 0) return <Badge tone="warning">{`${number(underReplicated)} under-replicated`}</Badge>;
  return <Badge tone="good">In sync</Badge>;
}

function partitionHealth({ leader, replicas, isr, adding, removing }: Partition): JSX.Element {
  if (leader < 0) return <Badge tone="bad">Offline</Badge>;
  if (adding.length + removing.length > 0) return <Badge tone="warning">Being reassigned</Badge>;
  return isr.length < replicas.length ? (
    <Badge tone="warning">Under-replicated</Badge>
  ) : (
    <Badge tone="good">In sync</Badge>
  );
}

interface FilterProps {
  readonly label: string;
  readonly isOn: boolean;
  onChange(isOn: boolean): void;
}

function Filter({ label, isOn, onChange }: FilterProps): JSX.Element {
  return (
    <label>
      <input type="checkbox" checked={isOn} onChange={(event) => onChange(event.currentTarget.checked)} /> {label}
    </label>
  );
}

interface Pages {
  readonly page: { readonly size: number; readonly token: string };
  /** Changes with the query and with the page. */
  readonly key: string;
  readonly isFirst: boolean;
  forward(token: string): void;
  back(): void;
}

/** A new query begins at its first page. */
function usePages(query: string): Pages {
  const [visited, setVisited] = useState({ query, tokens: [] as string[] });
  const tokens = visited.query === query ? visited.tokens : [];
  const token = tokens.at(-1) ?? "";
  return {
    page: { size: PAGE_SIZE, token },
    key: `${query} ${token}`,
    isFirst: tokens.length === 0,
    forward: (next) => next !== token && setVisited({ query, tokens: [...tokens, next] }),
    back: () => setVisited({ query, tokens: tokens.slice(0, -1) }),
  };
}

/** The buttons keep the focus at either end, which disabled ones would lose. */
function Pager({ pages, nextToken }: { readonly pages: Pages; readonly nextToken?: string }): JSX.Element | null {
  if (pages.isFirst && !nextToken) return null;
  return (
    <div class="buttons">
      <button type="button" aria-disabled={pages.isFirst} onClick={pages.back}>
        Previous
      </button>
      <button type="button" aria-disabled={!nextToken} onClick={() => nextToken && pages.forward(nextToken)}>
        Next
      </button>
    </div>
  );
}
