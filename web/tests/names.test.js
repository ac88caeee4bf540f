// A node whose description is markup. The daemon and the report come from tests/web/main.rs.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { launch, visit } from "./browser.js";

const { NAME, DAEMON, REPORT } = process.env;

const browser = await launch();
after(() => browser.close());

async function showsItAsText(page, where) {
  await page.locator(where).getByText(NAME).first().waitFor();
  assert.equal(await page.locator("img").count(), 0);
}

test("it stays text in every view of the page", () =>
  visit(browser, DAEMON, async (page) => {
    await showsItAsText(page, "article");
    await page.locator("article").getByRole("link", { name: NAME }).first().click();
    await showsItAsText(page, ".u-legend");
    await page.getByRole("searchbox").fill(NAME);
    await page.keyboard.press("Enter");
    await page.getByRole("heading", { name: "1 node" }).waitFor();
    await page.getByRole("link", { name: NAME }).click();
    await page.getByLabel("To").fill("plain");
    assert.equal(await page.title(), `${NAME} · ibscope`);
    await page.keyboard.press("Enter");
    await page.locator(".conclusion").waitFor();
    await showsItAsText(page, "table");
    await page.getByRole("link", { name: "Map", exact: true }).click();
    await showsItAsText(page, ".card");
    assert.ok((await page.locator("figure").textContent()).includes(NAME));
  }));

test("it stays text in the report", () =>
  visit(browser, REPORT, async (page) => {
    await showsItAsText(page, "article");
    assert.ok((await page.locator("figure").textContent()).includes(NAME));
  }));
