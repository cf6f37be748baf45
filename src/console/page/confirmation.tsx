import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { Prose } from "./parts.tsx";

interface Props {
  readonly label: string;
  readonly lines: readonly string[];
  /** What must be typed to confirm a step that cannot be undone. */
  readonly word?: string;
  onAnswer(isConfirmed: boolean): void;
}

/** The focus starts on the field or on Cancel, so a stray Enter confirms nothing. */
export function Confirmation({ label, lines, word, onAnswer }: Props): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const [typed, setTyped] = useState("");
  useEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog
      ref={dialog}
      class="card"
      aria-label={label}
      onClose={(event) => onAnswer(event.currentTarget.returnValue === "yes")}
    >
      <form method="dialog">
        <h2>{label}?</h2>
        <ul>
          {lines.map((line) => (
            <li key={line}>
              <Prose text={line} />
            </li>
          ))}
        </ul>
        {word && (
          <label>
            Type <code>{word}</code> to confirm{" "}
            <input autocomplete="off" value={typed} onInput={(event) => setTyped(event.currentTarget.value)} />
          </label>
        )}
        <div class="buttons">
          <button type="button" onClick={() => dialog.current?.close()}>
            Cancel
          </button>
          <button
            type="submit"
            value="yes"
            class={word ? "danger" : "primary"}
            disabled={word !== undefined && typed !== word}
          >
            {label}
          </button>
        </div>
      </form>
    </dialog>
  );
}
