import { Worker } from "node:worker_threads";

/** Starts the module that is named, without its extension, beside `callerUrl`. */
export function startThread(callerUrl: string, name: string): Worker {
  if (callerUrl.endsWith(".js")) return new Worker(new URL(`./${name}.js`, callerUrl), { execArgv: [] });
  // A thread does not inherit the loader that runs the project from its source.
  const [loader, entry] = [import.meta.resolve("tsx/esm/api"), new URL(`./${name}.ts`, callerUrl)];
  const script = `import(${JSON.stringify(loader)}).then(({ register }) => (register(), import(${JSON.stringify(entry)})))`;
  return new Worker(script, { eval: true, execArgv: [] });
}
