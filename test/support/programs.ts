import { findOnPath } from "../../migration/rehearsal/toolchain.ts";

/** For a `before` hook. Without that Debian program the suite is left out, and says so; under CI it fails. */
export function requireProgram(suite: Mocha.Context, name: string, debianPackage = name) {
  const program = findOnPath(name);
  if (program) return program;
  const obstacle = `There is no \`${name}\` on PATH. Install it (on Debian: apt install ${debianPackage}).`;
  if (process.env["CI"]) throw new Error(`CI must run the tests with ${name}. ${obstacle}`);
  process.once("exit", () => console.error(`Left out: the tests with ${name}. ${obstacle}`));
  return suite.skip();
}
