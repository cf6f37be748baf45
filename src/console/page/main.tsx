import { type JSX, render } from "preact";
import { useEffect } from "preact/hooks";
import type { NodeView } from "../views.ts";
import { readNode } from "./calls.ts";
import { Checks, useChecks } from "./checks.tsx";
import { useLive, useRoute } from "./hooks.ts";
import { Log } from "./log.tsx";
import { Overview } from "./overview.tsx";
import { Alert } from "./parts.tsx";
import { readStatus } from "./read-status.ts";
import { Partitions, Topics } from "./topics.tsx";

const TABS = { overview: "Overview", checks: "Checks", topics: "Topics", log: "Log" };

function Console(): JSX.Element {
  const [asked = "", topic] = useRoute();
  const tab = Object.hasOwn(TABS, asked) ? asked : "overview";
  const node = useLive(readNode);
  const status = useLive(readStatus);
  const checks = useChecks();
  const problem = node.problem ?? status.problem;
  const phase = node.value?.phase;
  useEffect(() => {
    document.title = phase ? `Pontoon: ${phase}` : "Pontoon";
  }, [phase]);

  return (
    <>
      <header class="top">
        <h1>
          <img src="icon.svg" alt="" /> Pontoon
        </h1>
        <nav aria-label="Views">
          {Object.entries(TABS).map(([name, label]) => (
            <a key={name} href={`#${name}`} aria-current={name === tab ? "page" : undefined}>
              {label}
            </a>
          ))}
        </nav>
        {node.value && <Whereabouts node={node.value} />}
      </header>
      <main>
        <Alert problem={problem} />
        {tab === "overview" && node.value && (
          <Overview node={node.value} status={status.value} isCurrent={!problem} checks={checks} />
        )}
        {tab === "checks" && <Checks checks={checks} />}
        {tab === "topics" && (topic ? <Partitions key={topic} topic={topic} /> : <Topics />)}
        {tab === "log" && node.value && <Log node={node.value} />}
      </main>
    </>
  );
}

function Whereabouts({ node }: { readonly node: NodeView }): JSX.Element {
  return (
    <p class="quiet">
      Cluster <code>{node.clusterId}</code> · controller {node.nodeId} (
      {node.leaderId === node.nodeId ? "active" : "standby"}){node.principal && ` · ${node.principal}`}
    </p>
  );
}

render(<Console />, document.body);
