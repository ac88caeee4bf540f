// The page of `serve --demo`, used as an operator would.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { after, test } from "node:test";
import { IBSCOPE, clicksReach, launch, serve, visit } from "./browser.js";

const [browser, demo] = await Promise.all([launch(), serve("--demo")]);
after(() => Promise.all([demo.stop(), browser.close()]));

const onDemo = (steps, options) => visit(browser, demo.address, steps, options);
const heading = (page, name) => page.getByRole("heading", { level: 1, name }).waitFor();

test("search finds a host by name, LID and GUID, by keyboard alone", () =>
  onDemo(async (page) => {
    const search = async (words) => {
      await page.keyboard.press("/");
      await page.keyboard.press("Control+a");
      await page.keyboard.type(words);
      await page.keyboard.press("Enter");
      await heading(page, `for “${words}”`);
      await page.waitForLoadState();
      return page.locator("tbody tr").first().locator("td").allInnerTexts();
    };
    await heading(page, "Problems found");
    const [name, , , lid, guid] = await search("NODE05");
    assert.equal(name, "node05 mlx5_0");
    for (const words of [lid, guid]) assert.equal((await search(words))[0], name);
    await page.getByRole("link", { name }).focus();
    await page.keyboard.press("Enter");
    await heading(page, /^node05 mlx5_0$/);
  }));

test("two hosts show their path, at an address that can be shared", () =>
  onDemo(async (page) => {
    await page.getByRole("link", { name: "Path" }).click();
    await page.getByLabel("From").fill("node03");
    await page.getByLabel("To").fill("node05");
    await page.getByRole("button", { name: "Show the path" }).click();
    await page.locator(".conclusion").waitFor();
    await page.goto(page.url());
    const hops = await page.locator("table").first().getByRole("link").allInnerTexts();
    assert.equal(hops.length, 4);
    assert.match(hops[0], /^node03 mlx5_0:1 → leaf1:/);
    assert.match(hops[3], /→ node05 mlx5_0:1$/);
    await page.getByLabel("To").fill("node0");
    await page.keyboard.press("Enter");
    await page.getByRole("alert").getByText("could be node0").waitFor();
  }));

test("the map leads to a switch's ports, and its traffic moves", () =>
  onDemo(async (page) => {
    await page.getByRole("link", { name: "Map", exact: true }).click();
    await page.getByRole("link", { name: "Use", exact: true }).click();
    const busiest = page.locator("tbody");
    await page.locator(".map.use .cable:not(.unknown)").first().waitFor({ state: "attached" });
    const before = await busiest.innerText();
    await page.waitForFunction((old) => document.querySelector("tbody").innerText !== old, before);
    await page.locator("a.switch", { hasText: "leaf1" }).click();
    await heading(page, "leaf1");
    assert.equal(await page.getByRole("link", { name: /^Port \d$/ }).count(), 6);
  }));

test("a link goes bad, and its finding leads to its masks and its chart", () =>
  onDemo(async (page) => {
    await page.locator("article", { hasText: "link.errors" }).getByRole("link").click();
    await heading(page, "leaf2:5");
    const masks = await page.getByRole("row", { name: "Widths enabled" }).innerText();
    assert.match(masks, /1X 2X 4X\s+1X 2X 4X/);
    const errors = page.locator("#errors");
    await errors.locator("canvas").waitFor();
    const latest = (port) => errors.locator(".u-series", { hasText: port }).locator(".u-value");
    await latest("leaf2:5").filter({ hasText: /[1-9]/ }).waitFor();
    await latest("spine1:2").filter({ hasText: /^0$/ }).waitFor();
  }));

test("the focus stays on its link while the busiest links change places", () =>
  onDemo(async (page) => {
    await page.goto(`${demo.address}map?by=use`);
    const link = page.locator("#ranked tbody a").nth(5);
    await link.focus();
    const name = await link.innerText();
    for (let update = 0; update < 3; update++) {
      const before = await page.locator("#ranked").innerText();
      await page.waitForFunction((old) => document.querySelector("#ranked").innerText !== old, before);
      assert.deepEqual([await page.locator(":focus").innerText(), await link.innerText()], [name, name]);
    }
  }));

test("routes and modules are read when they are asked for", () =>
  onDemo(async (page) => {
    await page.goto(`${demo.address}map`);
    await page.getByRole("link", { name: "Routes" }).click();
    await page.locator("#ranked").getByRole("link", { name: "leaf2:5" }).click();
    await page.getByRole("link", { name: "Read the modules" }).click();
    await page.getByRole("row", { name: /Light received.*-12\.2/ }).waitFor();
  }));

test("at 390 px no view is wider than the screen", () =>
  onDemo(
    async (page) => {
      for (const view of ["", "map", "events", "node?node=leaf1", "link?port=leaf2:5", "path?from=node01&to=node05"]) {
        await page.goto(demo.address + view);
        const tooWide = await page.locator("html, figure, .card").evaluateAll((all) => all.filter((it) => it.scrollWidth > it.clientWidth).length);
        assert.equal(tooWide, 0, view);
      }
    },
    { viewport: { width: 390, height: 800 } },
  ));

test("a bad link's line takes clicks on a dense map, and on a crowded one", async (t) => {
  for (const hosts of ["648", "2000"]) {
    const own = await serve("--demo-hosts", hosts);
    t.after(own.stop);
    await visit(browser, own.address, async (page) => {
      await page.goto(`${own.address}map`);
      await clicksReach(page, "leaf1:20");
    });
    own.stop();
  }
});

test("dark follows the system, and the button overrides it for good", () =>
  onDemo(
    async (page) => {
      const paper = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
      const dark = await paper();
      await page.getByRole("button", { name: "Light / dark" }).click();
      const light = await paper();
      assert.ok(Number(dark.match(/\d+/)) < 50 && Number(light.match(/\d+/)) > 200);
      await page.reload();
      assert.equal(await paper(), light);
    },
    { colorScheme: "dark" },
  ));

test("stale data and a lost daemon are said", async (t) => {
  const state = mkdtempSync(`${tmpdir()}/ibscope-`);
  const own = await serve("--demo", "--state", state);
  t.after(() => [own.stop(), rmSync(state, { recursive: true, maxRetries: 5 })]);
  await visit(browser, own.address, async (page, faults) => {
    await heading(page, "Problems found");
    assert.equal(await page.getByRole("alert").count(), 0);
    execFileSync(IBSCOPE, ["console", "--state", state, "perfmgr", "disable"]);
    await page.getByRole("alert").getByText("This data is stale").waitFor();
    assert.deepEqual(faults, []);
    own.stop();
    await page.getByRole("alert").getByText("The daemon does not answer").waitFor();
    assert.ok(faults.splice(0).every((fault) => fault.includes("net::ERR_")));
    page.removeAllListeners("console");
  });
});
