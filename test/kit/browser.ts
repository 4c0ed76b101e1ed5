import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { describeNeeding } from "./needs.ts";

const PROGRAM = (process.env.PATH ?? "")
  .split(delimiter)
  .map((folder) => join(folder, "chromium"))
  .find(existsSync);
const FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];
const DESKTOP = { width: 1000, height: 700 };
export const WIDE = { width: 1400, height: 900 };
export const PHONE = { width: 375, height: 667 };

/**
 * A suite that shares one browser, and one window, since each costs seconds. `body` gets `open`, which gives the page at
 * an address. Any error in it fails the test, a breach of its Content-Security-Policy too, unless it matches `expected`.
 */
export function describeInBrowser(name, body) {
  describeNeeding("chromium", PROGRAM, name, () => {
    let [home, browser, page] = ["", null, null];
    const errors = [];
    beforeAll(async () => {
      home = mkdtempSync(join(tmpdir(), "belay-browser-"));
      const env = { PATH: "/usr/bin:/bin", HOME: home };
      browser = await chromium.launch({ executablePath: PROGRAM, args: FLAGS, env });
      page = await browser.newPage({ viewport: DESKTOP, ignoreHTTPSErrors: true });
      page.setDefaultTimeout(Number(process.env.BROWSER_TIMEOUT_MS ?? 60_000));
      page.on("pageerror", (error) => errors.push(error.message));
      page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
    });
    afterAll(async () => {
      await browser?.close();
      rmSync(home, { recursive: true, force: true, maxRetries: 5 });
    });

    body(async function open(url, { expected = null, screen = DESKTOP } = {}) {
      // These run last to first, so the page is left before its server ends. A later server may get the same port.
      onTestFinished(async () => {
        await page.evaluate(() => localStorage.clear());
        await page.goto("about:blank");
        await page.context().setOffline(false);
        expect(errors.splice(0).filter((text) => !expected?.test(text))).toEqual([]);
      });
      await page.setViewportSize(screen);
      await page.goto(url);
      return page;
    });
  });
}

export const button = (within, name) => within.getByRole("button", { name, exact: typeof name === "string" });

/** Waits until the text is on the screen. */
export const sees = (within, text) => within.getByText(text).filter({ visible: true }).first().waitFor();

export const hasFocus = (locator) => locator.evaluate((element) => element === document.activeElement);

/** Goes to another view without loading the page again, as a link does. */
export const visit = (page, path) => page.evaluate((hash) => location.assign(hash), `#${path}`);

export async function tabTo(page, locator) {
  for (let presses = 0; presses < 40; presses++) {
    if (await hasFocus(locator)) return;
    await page.keyboard.press("Tab");
  }
  throw new Error(`The Tab key does not reach ${locator}.`);
}

/** By how many pixels the page is wider than the screen. */
export function overflowOf(page) {
  return page.evaluate(() => document.documentElement.scrollWidth - document.documentElement.clientWidth);
}
