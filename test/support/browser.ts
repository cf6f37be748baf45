import assert from "node:assert/strict";
import { type Browser, type BrowserContextOptions, chromium } from "playwright-core";
import { requireProgram } from "./programs.ts";

const QUIET = ["--disable-gpu", "--disable-background-networking", "--no-proxy-server"];

/** Call inside a `describe`. A test fails if a page that it opened threw, broke its policy, or called another origin. */
export function browserPerSuite() {
  let browser: Browser;
  let contexts = [];
  let faults = [];
  before(async function () {
    const executablePath = requireProgram(this, "chromium");
    this.timeout(60_000);
    browser = await chromium.launch({ executablePath, args: QUIET });
  });
  afterEach(async () => {
    for (const context of contexts) await context.close();
    const seen = faults;
    [contexts, faults] = [[], []];
    assert.deepEqual(seen, []);
  });
  after(() => browser?.close());

  return async (url: string, options: BrowserContextOptions = {}) => {
    const context = await browser.newContext({ viewport: { width: 1200, height: 900 }, ...options });
    contexts.push(context);
    const page = await context.newPage();
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (line) => /Content Security Policy/.test(line.text()) && faults.push(line.text()));
    page.on("request", (request) => request.url().startsWith(new URL(url).origin) || faults.push(request.url()));
    await page.goto(url);
    return page;
  };
}
