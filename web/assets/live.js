// Keeps the page current. The daemon renders every view; this swaps in what has changed.
import { drawCharts } from "./charts.js";

const PATIENCE_MS = 15_000;
const TOO_MANY_REQUESTS = 429;

let lastAnswer = new Date();

/** @param {string} selector @param {Document} page @returns {HTMLElement} */
function find(selector, page = document) {
  const found = page.querySelector(selector);
  if (!(found instanceof HTMLElement)) throw new Error(`the page has no ${selector}`);
  return found;
}

/** Morphing, not replacing, keeps the focus, a selection, and what was typed or unfolded. */
async function refresh() {
  const answer = await fetch(location.href, { signal: AbortSignal.timeout(PATIENCE_MS) });
  if (answer.status === TOO_MANY_REQUESTS) return;
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  Idiomorph.morph(find("main"), find("main", page), {
    callbacks: {
      beforeNodeMorphed: (node) => !(node instanceof Element && node.matches(".chart, form")),
      beforeAttributeUpdated: (name) => name !== "open",
    },
  });
  document.title = page.title;
  await drawCharts();
}

async function keepCurrent() {
  const banner = find("#lost");
  try {
    if (!document.hidden) {
      await refresh();
      lastAnswer = new Date();
      banner.hidden = true;
    }
  } catch {
    const since = lastAnswer.toLocaleTimeString();
    if (banner.hidden) banner.textContent = `The daemon does not answer. This is as of ${since}.`;
    banner.hidden = false;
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
// If this fails, so will the first refresh, which says so.
drawCharts().catch(() => {});
later();
