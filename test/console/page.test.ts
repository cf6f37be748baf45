import assert from "node:assert/strict";
import { BridgeProbe } from "../support/bridge.ts";
import { browserPerSuite } from "../support/browser.ts";
import { consoleUrlOf, scrape } from "../support/http.ts";
import { type Controllers, describeWithKafka, type KafkaCluster } from "../support/kafka.ts";
import { restartAsPontoon } from "../support/pontoon-cluster.ts";
import { waitFor } from "../support/wait.ts";

const MARKUP = "<img src=x onerror=alert(1)>";

describeWithKafka("the console, in Chromium", (kafka) => {
  const open = browserPerSuite();
  let cluster: KafkaCluster;
  let controllers: Controllers;
  let probe: BridgeProbe;
  let url: string;

  before(async () => {
    cluster = await kafka.cluster({ brokers: 1 });
    controllers = await kafka.controllers(cluster);
    await cluster.admin.createTopic("orders", { partitions: 60, replicationFactor: 1 });
    await cluster.admin.createTopic("payments", { partitions: 1, replicationFactor: 1 });
    const active = await controllers.active();
    url = consoleUrlOf(controllers.nodes.find((node) => node !== active));
    probe = await BridgeProbe.open(cluster, controllers);
  });
  after(() => probe?.close());

  const button = (scope, name: string) => scope.getByRole("button", { name });
  const inPhase = (page, phase: string) => page.locator("[aria-current=step]", { hasText: phase }).waitFor();
  const phase = async () => (await controllers.json("migrate", "status")).phase;
  const rowsOf = (page, card: string) => page.getByRole("region", { name: card }).locator("tbody tr");
  async function confirm(page, label: string) {
    await button(page, `${label}…`).click();
    await button(page.getByRole("dialog"), label).click();
  }
  async function tabTo(page, name: string) {
    for (let presses = 0; presses < 20; presses++) {
      await page.keyboard.press("Tab");
      if (
        await page.evaluate(
          (text) => document.activeElement.matches("a,button") && document.activeElement.textContent.startsWith(text),
          name,
        )
      )
        return;
    }
    assert.fail(`Tab never reaches ${name}`);
  }

  it("starts the migration by keyboard from a standby, and only when that is confirmed", async () => {
    const page = await open(url);
    await inPhase(page, "zookeeper");
    await page.getByText("pontoon migrate start").waitFor();
    await tabTo(page, "Start the migration");
    await page.keyboard.press("Enter");
    await page.locator("dialog button:focus", { hasText: "Cancel" }).waitFor();
    await page.keyboard.press("Enter");
    await page.getByRole("dialog").waitFor({ state: "detached" });
    assert.equal(await phase(), "zookeeper");

    await page.keyboard.press("Enter");
    await page.locator("dialog button:focus").waitFor();
    await tabTo(page, "Start the migration");
    await page.keyboard.press("Enter");
    await inPhase(page, "bridged");
    await rowsOf(page, "Brokers")
      .filter({ hasText: /Legacy.*3\.5 to 3\.9.*Up/ })
      .waitFor();
    await waitFor("three voters", async () => (await rowsOf(page, "Quorum").filter({ hasText: "Up" }).count()) === 3);
    assert.ok(await button(page, "Finalize").isDisabled());
    const series = await scrape(url);
    assert.deepEqual(
      [series.get('pontoon_migration_phase{phase="bridged"}'), series.get("pontoon_zookeeper_connected")],
      [1, 1],
    );
  });

  it("searches topics, and pages through partitions", async () => {
    const page = await open(`${url}/#topics`);
    await page.getByRole("link", { name: "payments" }).waitFor();
    await page.getByRole("searchbox").fill("ORD");
    await page.getByText("1 topic", { exact: true }).waitFor();
    await page.getByRole("link", { name: "orders" }).click();
    const rows = rowsOf(page, "Partitions of orders");
    await waitFor("a full page", async () => (await rows.count()) === 50);
    await button(page, "Next").click();
    await waitFor("the rest", async () => (await rows.count()) === 10);
  });

  it("shows findings, and differences with the cluster's words as text", async () => {
    const page = await open(`${url}/#checks`);
    await button(page, "Run preflight").click();
    await rowsOf(page, "Preflight").first().waitFor();
    await probe.write("/config/topics/payments", { version: 1, config: { "compression.type": MARKUP } });
    await button(page, "Run verify").click();
    await rowsOf(page, "Verify").filter({ hasText: MARKUP }).first().waitFor();
    assert.equal(await page.locator("main img").count(), 0);
    await probe.write("/config/topics/payments", { version: 1, config: {} });
  });

  it("fits a narrow screen in every view, in light and in dark", async () => {
    const backgrounds = new Set();
    for (const colorScheme of ["light", "dark"]) {
      const page = await open(url, { colorScheme, viewport: { width: 340, height: 700 } });
      for (const [view, card] of [
        ["Topics", "Topics"],
        ["Log", "Log"],
        ["Overview", "Quorum"],
      ]) {
        await page.getByRole("link", { name: view, exact: true }).click();
        await rowsOf(page, card).first().waitFor();
        assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 340, view);
      }
      backgrounds.add(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
    }
    assert.equal(backgrounds.size, 2);
  });

  it("rolls back, goes across again, and finalizes only once the word is typed", async () => {
    const page = await open(url);
    await confirm(page, "Roll back");
    await page.getByText("pontoon migrate start").waitFor();
    await confirm(page, "Start the migration");
    await page.getByText("Open targets").waitFor();
    await restartAsPontoon(cluster, controllers, 1);
    await inPhase(page, "upgraded");

    await button(page, "Finalize…").click();
    const dialog = page.getByRole("dialog");
    assert.ok(await button(dialog, "Finalize").isDisabled());
    await dialog.getByRole("textbox").fill("finalize");
    await page.keyboard.press("Enter");
    await inPhase(page, "finalized");
    assert.equal(await phase(), "finalized");
    await page.getByRole("link", { name: "Log" }).click();
    await page.getByText("from=upgraded to=finalized").waitFor();
  });

  it("says so when its controller is gone, and calls nothing healthy", async () => {
    const page = await open(url);
    await page.getByText("Healthy").waitFor();
    await controllers.kill();
    await page.getByRole("alert").filter({ hasText: "does not answer" }).waitFor();
    assert.equal(await page.getByText("Healthy").count(), 0);
  });
});
