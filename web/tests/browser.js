// Headless Chromium, and daemons for it to look at.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

export const IBSCOPE = process.env.IBSCOPE;

export const launch = () =>
  chromium.launch({ executablePath: "/usr/bin/chromium", args: ["--disable-gpu", "--disable-quic"] });

/** Starts `ibscope serve` on a port of the system's choice. */
export async function serve(...flags) {
  const daemon = spawn(IBSCOPE, ["serve", "--listen", "127.0.0.1:0", ...flags], {
    stdio: ["ignore", "pipe", "ignore"],
  });
  const [line] = await once(createInterface(daemon.stdout), "line");
  return { address: `${line.match(/http:\S+/)[0]}/`, stop: () => daemon.kill() };
}

/** Runs `steps` on a page, which may log no error, open no dialog and ask nothing of another host. */
export async function visit(browser, address, steps, options = {}) {
  const page = await browser.newPage(options);
  page.setDefaultTimeout(60_000);
  const faults = [];
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("dialog", (dialog) => faults.push(`dialog: ${dialog.message()}`) && dialog.dismiss());
  await page.route("**", (route) => {
    const wanted = route.request().url();
    if (wanted.startsWith(address)) return route.continue();
    faults.push(`outside request: ${wanted}`);
    return route.abort();
  });
  await page.goto(address);
  await steps(page, faults);
  assert.deepEqual(faults, []);
  await page.close();
}

/** Every point along a link's line on the map, and 3 px to either side, leads to that link. */
export async function clicksReach(page, name) {
  const cable = page.locator("a.cable", { hasText: name }).first();
  await cable.scrollIntoViewIfNeeded();
  const { points, missed } = await cable.evaluate((anchor) => {
    const line = anchor.lastElementChild;
    const points = Array.from({ length: 57 }, (_, step) => {
      const along = line.getPointAtLength(line.getTotalLength() * (0.15 + (0.7 * step) / 56));
      const { x, y } = along.matrixTransform(line.getScreenCTM());
      return [x + 3 * ((step % 3) - 1), y];
    });
    // Where two bad links cross, either will do.
    const leadsThere = (found) => found === anchor || found?.matches(".cable:not(.calm, .unknown)");
    return { points, missed: points.filter(([x, y]) => !leadsThere(document.elementFromPoint(x, y)?.closest("a"))) };
  });
  assert.deepEqual(missed, []);
  const address = new URL(await cable.getAttribute("href"), page.url()).href;
  await page.mouse.click(...points[9]);
  await page.waitForURL(address);
}
