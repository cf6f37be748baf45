import assert from "node:assert/strict";
import { browserPerSuite } from "../support/browser.ts";
import { startCli } from "../support/cli.ts";
import { waitFor } from "../support/wait.ts";

describe("the console of pontoon dev", function () {
  this.timeout(60_000);
  const open = browserPerSuite();
  let dev: ReturnType<typeof startCli>;
  after(async () => {
    dev?.child.kill();
    await dev?.ended;
  });

  it("shows a healthy cluster, though there is no bridge to ask", async () => {
    dev = startCli(["dev", "--port", "0", "--json"]);
    const page = await open(await waitFor("the address", () => JSON.parse(dev.output.stdout).console));
    await page.getByText("Healthy").waitFor();
    assert.match(await page.getByRole("region", { name: "Brokers" }).innerText(), /1\s+Pontoon\s+–\s+Up/);
    assert.equal(await page.getByRole("alert").count(), 0);
  });
});
