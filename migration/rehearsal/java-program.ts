import { basename, join } from "node:path";
import { createInterface } from "node:readline";
import type { Child } from "./child.ts";
import { compile, JAVA_DIR, javaCommand } from "./java.ts";
import { type ReleaseChoice, resolveRelease } from "./release.ts";
import type { Workspace } from "./workspace.ts";

/** What a Java program threw. `name` is the exception's, such as `TopicExistsException`. */
export class JavaException extends Error {
  constructor(name: string, message: string) {
    super(message);
    this.name = name;
  }
}

interface Reply {
  readonly id: number;
  readonly result?: unknown;
  readonly exception?: string;
  readonly message?: string;
}

/** A long-lived Java program that answers calls, one JSON line each way (see java/Calls.java). Calls may overlap. */
export class JavaProgram {
  readonly process: Child;
  readonly #waiting = new Map<number, (reply: Reply | undefined) => void>();
  #nextId = 0;

  /** Of several source files, the first has the main class. */
  static async start(
    workspace: Workspace,
    choice: ReleaseChoice,
    sources: string | readonly [string, ...string[]],
    args: readonly string[] = [],
    jvmArgs: readonly string[] = [],
  ): Promise<JavaProgram> {
    const release = await resolveRelease(choice);
    const [main, ...others] = typeof sources === "string" ? [sources] : sources;
    const classes = await compile(release, [join(JAVA_DIR, "Calls.java"), main, ...others]);
    const className = basename(main, ".java");
    const command = javaCommand(release, className, args, { classpath: [classes], jvmArgs, logLevel: "WARN" });
    return new JavaProgram(workspace.spawn(workspace.uniqueName(className), { ...command, piped: true }));
  }

  private constructor(child: Child) {
    this.process = child;
    createInterface({ input: child.pipes.stdout }).on("line", (line) => {
      // The JVM prints its own warnings on stdout.
      if (!line.startsWith('{"id":')) return;
      const reply: Reply = JSON.parse(line);
      this.#waiting.get(reply.id)?.(reply);
    });
    void child.exited.then(() => {
      for (const settle of this.#waiting.values()) settle(undefined);
    });
  }

  async call<Result>(method: string, params: object = {}): Promise<Result> {
    if (!this.process.running) throw this.process.failure();
    const id = this.#nextId++;
    this.process.pipes.stdin.write(`${JSON.stringify({ id, method, params })}\n`);
    const reply = await new Promise<Reply | undefined>((resolve) => this.#waiting.set(id, resolve));
    this.#waiting.delete(id);
    if (!reply) throw this.process.failure();
    if (reply.exception !== undefined) throw new JavaException(reply.exception, reply.message ?? "");
    return reply.result as Result;
  }
}
