// The small pieces that every view is made of.
import type { ComponentChildren, JSX } from "preact";
import type { Problem } from "../views.ts";

export type Tone = "good" | "warning" | "bad" | "plain";

export function number(value: number | string): string {
  return Number(value).toLocaleString("en");
}

export function count(amount: number | string, noun: string): string {
  return `${number(amount)} ${noun}${Number(amount) === 1 ? "" : "s"}`;
}

export function timeOfDay(at: number | Date): string {
  return new Date(at).toLocaleTimeString("en-GB");
}

/** The controller's messages put commands between backticks. */
export function Prose({ text }: { readonly text: string }): JSX.Element {
  return <>{text.split("`").map((piece, index) => (index % 2 === 1 ? <code key={index}>{piece}</code> : piece))}</>;
}

/** The words carry the meaning, and the colour only repeats it. */
export function Badge({ tone, children }: { readonly tone: Tone; readonly children: ComponentChildren }): JSX.Element {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function Alert({
  problem,
  tone = "bad",
}: {
  readonly problem?: Problem;
  readonly tone?: Tone;
}): JSX.Element | null {
  if (!problem) return null;
  return (
    <p class={`alert ${tone}`} role="alert">
      <strong>
        <Prose text={problem.message} />
      </strong>{" "}
      <Prose text={problem.fix} />
    </p>
  );
}

interface CardProps {
  readonly title: string;
  readonly aside?: ComponentChildren;
  readonly children: ComponentChildren;
}

export function Card({ title, aside, children }: CardProps): JSX.Element {
  return (
    <section class="card" aria-label={title}>
      <header>
        <h2>{title}</h2>
        {aside}
      </header>
      {children}
    </section>
  );
}

interface TableProps {
  readonly headings: readonly string[];
  readonly rows: readonly { readonly key: string | number; readonly cells: readonly ComponentChildren[] }[];
  readonly empty: string;
}

/** On a narrow screen each row becomes a block, in which a cell shows its heading. */
export function Table({ headings, rows, empty }: TableProps): JSX.Element {
  if (rows.length === 0) return <p class="quiet">{empty}</p>;
  return (
    <table>
      <thead>
        <tr>
          {headings.map((heading) => (
            <th key={heading} scope="col">
              {heading}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map(({ key, cells }) => (
          <tr key={key}>
            {headings.map((heading, column) => (
              <td key={heading} data-heading={heading}>
                {cells[column]}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
