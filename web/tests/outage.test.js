// The page while things fail. tests/web/outage.rs runs ibsim and the daemon, and does as it is told.
import assert from "node:assert/strict";
import { once } from "node:events";
import { connect } from "node:net";
import { after, test } from "node:test";
import { clicksReach, launch, visit } from "./browser.js";

const { DAEMON, LAB } = process.env;
const browser = await launch();
after(() => browser.close());

/** A command for ibsim, or `stop` or `start` for the daemon. */
const lab = (command) => once(connect(Number(LAB), "127.0.0.1").end(command).resume(), "close");

/** Opens a view, whose charts `window.plots` then gives. */
const on = (view, steps, options) =>
  visit(
    browser,
    DAEMON,
    async (page, faults) => {
      await page.addInitScript(() => {
        addEventListener("DOMContentLoaded", () => {
          window.plots = () => uPlot.sync("link").plots;
        });
      });
      await page.goto(DAEMON + view);
      await steps(page, faults);
    },
    options,
  );

const lastTime = (page) => page.evaluate(() => window.plots()[0].data[0].at(-1));
const chartsGoOn = async (page) => {
  await page.locator("#errors canvas").waitFor();
  await page.waitForFunction((before) => window.plots()[0].data[0].at(-1) > before, await lastTime(page));
};

test("a link goes down and up with its page open, and its charts go on with both ends", () =>
  on("link?port=L2:4", async (page) => {
    await chartsGoOn(page);
    await lab('Unlink "L2"[4]');
    await page.locator("main > p", { hasText: /lost \d{4}-\d\d-\d\d [\d:]{8} GMT\+9/ }).waitFor();
    assert.doesNotMatch(await page.locator("main > p").first().innerText(), /healthy/);
    await page.goto(`${DAEMON}map`);
    assert.match(await page.locator(".cable.lost title").textContent(), /L2:4 <-> S1:3: lost since/);
    await page.goto(`${DAEMON}link?port=L2:4`);
    await lab('ReLink "L2"[4]');
    await page.locator("main > p", { hasText: "4xHDR" }).waitFor();
    await chartsGoOn(page);
    await lab('PerformanceSet "S1"[3] PortCounters.SymbolErrorCounter=500');
    await page.waitForFunction(() => window.plots()[1].data.slice(1).some((line) => line.some((it) => it > 0)));
    assert.deepEqual(await page.locator("#errors .u-label").allInnerTexts(), ["Time", "L2:4", "S1:3"]);
    await page.locator("tr", { hasText: /Ended.*L2:4/ }).first().waitFor();
  }, { timezoneId: "Asia/Tokyo" }));

test("a host that leaves keeps its pages, its history and its events", () =>
  on("link?port=H5", async (page) => {
    await chartsGoOn(page);
    await lab('Unlink "H5"');
    await page.locator("main > p .badge.lost").waitFor();
    await page.goto(`${DAEMON}search?q=H5.cluster.local`);
    await page.locator("tr", { hasText: "lost" }).getByRole("link", { name: "H5 mlx5_0" }).click();
    await page.locator("tr", { hasText: "left the subnet" }).waitFor();
    await page.getByText(/last LID \d+/).waitFor();
    await page.getByRole("cell", { name: /was 4xHDR/ }).waitFor();
    await page.getByRole("link", { name: "H5", exact: true }).click();
    await page.getByText("1 rail, 1 lost").waitFor();
    await page.getByRole("link", { name: "mlx5_0", exact: true }).click();
    await page.locator("#traffic canvas").waitFor();
    await page.getByRole("link", { name: "Events", exact: true }).click();
    await page.getByLabel("Node, port or set").fill("H[5-6]");
    await page.keyboard.press("Enter");
    await page.locator("tr", { hasText: "H5 went" }).getByRole("link", { name: "H5" }).click();
    await page.getByRole("heading", { level: 1, name: "H5" }).waitFor();
  }));

test("a lost spine stays on the map", () =>
  on("map", async (page) => {
    await lab('Unlink "S0"');
    await page.locator(".switch.lost", { hasText: "S0" }).waitFor();
    assert.equal(await page.locator(".cable.lost").count(), 4);
    await lab('ReLink "S0"');
    await page.locator(".switch.lost").waitFor({ state: "detached" });
  }));

test("a restart leaves a gap in the charts, and a notice that stays in view meanwhile", () =>
  on("link?port=L1:3", async (page, faults) => {
    await chartsGoOn(page);
    await page.locator("#waiting").scrollIntoViewIfNeeded();
    await lab("stop");
    const stoppedAt = Date.now() / 1000;
    const notice = page.getByRole("alert").getByText("The daemon does not answer");
    await notice.waitFor();
    assert.ok((await page.evaluate(() => scrollY)) > 0 && (await notice.boundingBox()).y === 0);
    await lab("start");
    await notice.waitFor({ state: "hidden" });
    await page.waitForFunction((time) => window.plots()[0].data[0].at(-3) > time + 2, stoppedAt);
    const [times, sent] = await page.evaluate(() => window.plots()[0].data);
    const during = times.findIndex((time) => time > stoppedAt + 0.5);
    assert.ok(sent[during] === null && sent.slice(0, during).some(Number.isFinite) && Number.isFinite(sent.at(-1)));
    // The browser itself logs each request that is refused.
    assert.ok(faults.splice(0).every((fault) => fault.includes("net::ERR_")));

    await page.route("**/history?*", (route) => route.fulfill({ body: "{" }));
    await page.getByRole("alert").getByText("The history cannot be read").waitFor();
  }, { viewport: { width: 390, height: 500 } }));

test("a click anywhere on or just beside a bad link's line opens that link", () =>
  on("map", (page) => clicksReach(page, "L3:4 <-> S1:4")));

test("a zoomed chart gives the value under the pointer while it is updated", () =>
  on("link?port=L0:3", async (page) => {
    await chartsGoOn(page);
    const box = await page.locator("#traffic .u-over").boundingBox();
    await page.mouse.move(box.x + box.width * 0.3, box.y + 50);
    await page.mouse.down();
    await page.mouse.move(box.x + box.width * 0.7, box.y + 50, { steps: 4 });
    await page.mouse.up();
    const range = () => page.evaluate(() => [window.plots()[0].scales.x.min, window.plots()[0].scales.x.max]);
    await chartsGoOn(page);
    const zoomed = await range();
    await chartsGoOn(page);
    await page.mouse.move(box.x + box.width * 0.5, box.y + 50);
    // Each interval is two points: its start and its end.
    const [read, pointedAt] = await page.evaluate(() => {
      const [plot] = window.plots();
      const time = plot.posToVal(plot.cursor.left, "x");
      return [plot.cursor.idx, plot.data[0].findIndex((it) => it >= time)].map((point) => Math.floor(point / 2));
    });
    assert.deepEqual(await range(), zoomed);
    assert.equal(read, pointedAt);
    assert.ok(zoomed[1] < (await lastTime(page)) - 2);
  }));
