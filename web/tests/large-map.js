// How long the map of 11,664 hosts takes to become usable. Run by benches/page.rs.
import { launch, serve } from "./browser.js";

const [browser, demo] = await Promise.all([launch(), serve("--demo-hosts", "11664")]);
const page = await browser.newPage({ viewport: { width: 1280, height: 900 } });
await page.goto(`${demo.address}map?by=use`);
await page.locator(".cell.middle").first().waitFor({ timeout: 120_000 });

/** From asking for the address until the map is painted and a switch in it takes a click. */
async function usable(view) {
  await page.goto("about:blank");
  const start = performance.now();
  const answer = await page.goto(demo.address + view);
  await page.locator(".cell, .verdict").last().click({ trial: true });
  return [performance.now() - start, (await answer.body()).length];
}

for (const view of ["", "map?by=health", "map?by=use", "map?by=waiting"]) {
  const runs = [];
  while (runs.length < 11) runs.push(await usable(view));
  runs.sort(([a], [b]) => a - b);
  const [[median, bytes], [slowest]] = [runs[5], runs[10]];
  const figures = [median, slowest, bytes / 1000].map(Math.round);
  console.log(`/${view}: median %d ms, slowest %d ms, %d kB`, ...figures);
}
demo.stop();
await browser.close();
