// Takes the commands out of docs/docker.md, and carries them out on a LocalCompose.
import assert from "node:assert/strict";
import { packagePath } from "../../src/base/package.ts";
import { codeBlocks } from "../support/docs.ts";
import { MIGRATION_FILE } from "./compose-file.ts";
import type { LocalCompose } from "./local-compose.ts";

/** One command an item, with loops unrolled. */
function commandsUnder(heading: string) {
  const unroll = (_: string, values: string, body: string) =>
    values.replace(/(\w+) ?/g, (_, value) => body.replaceAll("$n", value));
  return codeBlocks("docker.md", "sh", heading)
    .join("")
    .replace(/ *\\\n */g, " ")
    .replace(/for n in (.*); do\n([\s\S]*?)done\n/g, unroll)
    .split("\n")
    .map((line) => line.replace(/ (#.*|&&|\|\| break)$/, "").trim())
    .filter(Boolean);
}

/** Returns what the commands printed. Any failure fails the test. */
export async function follow(compose: LocalCompose, heading: string) {
  let output = "";
  for (const command of commandsUnder(heading)) {
    const result = await carryOut(compose, command);
    if (result) assert.equal(result.exitCode, 0, `${command}\n${result.stdout}${result.stderr}`);
    output += result?.stdout ?? "";
  }
  return output;
}

async function carryOut(compose: LocalCompose, command: string) {
  const [, file, rest] = /^docker compose (?:-f (\S+) )?(.*)$/.exec(command) ?? [];
  if (!rest) return compose.workspace.run("shell", { program: "bash", args: ["-c", compose.onHost(command)] });
  assert.equal(file ? packagePath(file) : MIGRATION_FILE, compose.file);
  // Only these exact forms are known, so a flag that would change the meaning cannot go unnoticed.
  const forms = {
    "up -d --wait": (names) => compose.up(names),
    stop: ([name]) => compose.stop(name),
    exec: ([name, ...words]) => compose.exec(name, words),
    "run --rm": ([name, ...words]) => compose.run(name, words),
    "logs --tail 3": ([name]) => ({ exitCode: 0, stdout: compose.container(name).tail(), stderr: "" }),
    "--profile bridge-release down --volumes": () => compose.down({ volumes: true }),
    "down --volumes": () => compose.down({ volumes: true }),
  };
  const form = Object.keys(forms).find((each) => rest.startsWith(each));
  assert.ok(form, `the test knows how to run: ${command}`);
  return forms[form](rest.slice(form.length).split(" ").filter(Boolean));
}
