// Progress that is redrawn in place on a terminal. A pipe gets plain lines instead.
import { createLogUpdate } from "log-update";
import type { StepReport } from "../migration/rehearsal/steps.ts";
import { type Cancel, every, systemClock } from "../src/base/clock.ts";
import { harmless } from "../src/base/text.ts";
import { progress } from "./output.ts";

const REDRAW_MS = 100;
const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";

export function isLive(stream: NodeJS.WriteStream): boolean {
  return stream.isTTY === true && process.env["TERM"] !== "dumb";
}

/** The last lines of a terminal, which show what is going on and for how long. */
export class LiveLines {
  readonly #update: ReturnType<typeof createLogUpdate>;
  #stopRedrawing: Cancel = () => {};

  constructor(stream: NodeJS.WriteStream) {
    // A hidden cursor would have to be restored on every way out.
    this.#update = createLogUpdate(stream, { showCursor: true });
  }

  /** Replaces what was shown. The last line gains a spinner and the time since this call. */
  show(lines: readonly string[], activity: string): void {
    const startMs = systemClock.nowMs();
    const draw = (): void => {
      const elapsedMs = systemClock.nowMs() - startMs;
      const spinner = SPINNER[Math.floor(elapsedMs / REDRAW_MS) % SPINNER.length];
      this.#update([...lines, `${spinner} ${activity} ${Math.floor(elapsedMs / 1000)} s`].map(harmless).join("\n"));
    };
    this.#stopRedrawing();
    this.#stopRedrawing = every(systemClock, REDRAW_MS, draw);
    draw();
  }

  /** Replaces what was shown with lines that stay. */
  keep(...lines: readonly string[]): void {
    this.#stopRedrawing();
    if (lines.length > 0) this.#update(lines.map(harmless).join("\n"));
    else this.#update.clear();
    this.#update.done();
  }
}

export interface StepProgress {
  /** A line that ends in " ..." is work that has begun. */
  say(line: string): void;
  onStepEnd(step: StepReport): void;
  close(): void;
}

export function stepProgress(): StepProgress {
  if (!isLive(process.stderr)) return { say: progress, onStepEnd() {}, close() {} };
  const live = new LiveLines(process.stderr);
  return {
    say: (line) => (line.endsWith(" ...") ? live.show([], line) : live.keep(line)),
    onStepEnd: ({ name, passed }) => live.keep(`${passed ? "✓" : "✗"} ${name}`),
    close: () => live.keep(),
  };
}
