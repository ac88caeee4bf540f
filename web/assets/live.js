// Keeps the page current. The daemon renders every view; this swaps in what has changed.
import { drawCharts } from "./charts.js";
import { localizeTimes, zonedTime } from "./times.js";

const TIMEOUT_MS = 15_000;
const TOO_MANY_REQUESTS = 429;

/** When the text, and the charts, were last brought up to date. */
const asOf = { page: new Date(), charts: new Date() };

/** @param {string} selector @param {Document} page @returns {HTMLElement} */
function find(selector, page = document) {
  const found = page.querySelector(selector);
  if (!(found instanceof HTMLElement)) throw new Error(`the page has no ${selector}`);
  return found;
}

/** Morphing, not replacing, keeps the focus, a selection, and what was typed or unfolded. */
async function refresh() {
  const answer = await fetch(location.href, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (answer.status === TOO_MANY_REQUESTS) return;
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  localizeTimes(page);
  keepOrder(page);
  const focused = document.activeElement?.closest("main a")?.getAttribute("href");
  Idiomorph.morph(find("#notices"), find("#notices", page));
  Idiomorph.morph(find("main"), find("main", page), {
    callbacks: {
      beforeNodeMorphed: (node) => !(node instanceof Element && node.matches(".chart, form")),
      beforeAttributeUpdated: (name) => name !== "open",
    },
  });
  document.title = page.title;
  if (focused && document.activeElement?.getAttribute("href") !== focused) {
    const same = document.querySelector(`main a[href="${CSS.escape(focused)}"]`);
    if (same instanceof HTMLElement || same instanceof SVGElement) same.focus({ preventScroll: true });
  }
}

/** While the focus is in a ranked list, its rows stay the same links. @param {Document} page */
function keepOrder(page) {
  const [shown, next] = [document.querySelector("#ranked tbody:focus-within"), page.querySelector("#ranked tbody")];
  if (!shown || !next) return;
  const rows = [...shown.children].map((row) => {
    const fresh = next.querySelector(`[data-link="${row.getAttribute("data-link")}"]`);
    if (fresh) return fresh;
    const old = page.importNode(row, true);
    // It is no longer among the first, so its figures are not known.
    for (const cell of old.querySelectorAll(".number")) cell.textContent = "…";
    return old;
  });
  next.replaceChildren(...rows);
}

/** Gives what is out of date, or nothing. @param {boolean} withPage */
async function update(withPage) {
  try {
    if (withPage) await refresh();
    asOf.page = new Date();
  } catch {
    return `The daemon does not answer. This is as of ${zonedTime(asOf.page)}.`;
  }
  try {
    await drawCharts(AbortSignal.timeout(TIMEOUT_MS));
    asOf.charts = new Date();
  } catch {
    return `The history cannot be read. The charts are as of ${zonedTime(asOf.charts)}.`;
  }
  return "";
}

async function keepCurrent(withPage = true) {
  if (!document.hidden || !withPage) {
    const [banner, notice] = [find("#lost"), await update(withPage)];
    // A screen reader says it again whenever it is written.
    if (banner.textContent !== notice) banner.textContent = notice;
    banner.hidden = !notice;
  }
  later();
}

function later() {
  setTimeout(keepCurrent, 1000 * Number(find("main").dataset.refreshSeconds));
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  dataset.theme = (dataset.theme ?? system) === "dark" ? "light" : "dark";
  localStorage.setItem("theme", dataset.theme);
}

/** @param {KeyboardEvent} event */
function searchOnSlash(event) {
  if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
  event.preventDefault();
  find("input[type=search]").focus();
}

const savedTheme = localStorage.getItem("theme");
if (savedTheme) document.documentElement.dataset.theme = savedTheme;
find("#theme").addEventListener("click", switchTheme);
document.addEventListener("keydown", searchOnSlash);
localizeTimes(document);
keepCurrent(false);
