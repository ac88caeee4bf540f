// A link's history. Each chart's place and the address of its data are in the page.

/**
 * @typedef {"transmit_gbps" | "receive_gbps" | "wait_ticks_per_second" | "errors"} Field
 * @typedef {{at: string, seconds: number, gap: boolean} & Record<Field, number | null>} Point
 * @typedef {{name: string, port: number, points: Point[]}} End
 * @typedef {{label: string, points: Point[], value: (point: Point) => number | null}} Line
 */

import { zonedTime } from "./times.js";

const HEIGHT = 180;
/** Between the end of one interval and the start of the next, in seconds. */
const EDGE = 0.0001;

/** @param {End} end */
const portName = (end) => `${end.name}:${end.port}`;

/** @param {End[]} ends @param {Line["value"]} value @returns {Line[]} */
const eachEnd = (ends, value) =>
  ends.map((end) => ({ label: portName(end), points: end.points, value }));

/** @type {Record<string, (ends: End[]) => Line[]>} */
const LINES = {
  // One end's counters give both directions, and an adapter's may not be read, or have gone.
  traffic(ends) {
    const end = ends.reduce((best, other) => (other.points.length > best.points.length ? other : best));
    return [
      { label: `from ${portName(end)}`, points: end.points, value: (at) => at.transmit_gbps },
      { label: `to ${portName(end)}`, points: end.points, value: (at) => at.receive_gbps },
    ];
  },
  errors: (ends) => eachEnd(ends, (at) => (at.errors === null ? null : at.errors / at.seconds)),
  waiting: (ends) => eachEnd(ends, (at) => at.wait_ticks_per_second),
};

/** Each chart's plot, and its lines' labels. @type {WeakMap<Element, {plot: uPlot, labels: string}>} */
const plots = new WeakMap();

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/** @param {number} figure */
const plain = (figure) => (figure > 0 && figure < 0.01 ? figure.toExponential(1) : compact.format(figure));

/** @param {number} gbps */
function bitsASecond(gbps) {
  const step = gbps > 0 ? Math.min(3, Math.max(0, 3 + Math.floor(Math.log10(gbps) / 3))) : 0;
  return `${Number((gbps * 1000 ** (3 - step)).toPrecision(3))} ${["", "k", "M", "G"][step]}b/s`;
}

/** Fails if the daemon does not give the history. @param {AbortSignal} signal */
export async function drawCharts(signal) {
  const section = document.querySelector("[data-history]");
  if (!(section instanceof HTMLElement)) return;
  const answer = await fetch(String(section.dataset.history), { signal });
  if (!answer.ok) throw new Error(`status ${answer.status}`);
  /** @type {{ends: End[]}} */
  const { ends } = await answer.json();
  if (ends.every(({ points }) => points.length === 0)) return;
  for (const place of section.querySelectorAll(".chart")) {
    const shows = String(place.getAttribute("data-shows"));
    const lines = LINES[shows](ends);
    const [data, labels] = [columns(lines), lines.map(({ label }) => label).join("\n")];
    const known = plots.get(place);
    if (known?.labels === labels) {
      update(known.plot, data);
    } else {
      known?.plot.destroy();
      place.replaceChildren();
      const format = shows === "traffic" ? bitsASecond : plain;
      plots.set(place, { plot: create(/** @type {HTMLElement} */ (place), lines, data, format), labels });
    }
  }
}

/** Whoever has zoomed in is reading: the view stays where they put it. @param {uPlot} plot @param {uPlot.AlignedData} data */
function update(plot, data) {
  const stays = isZoomed(plot);
  plot.setData(data, !stays);
  if (stays) plot.redraw();
}

/**
 * Each interval is drawn level from its start to its end. The two ends are read at other moments,
 * so each line's intervals are cut at the other's edges too.
 * @param {Line[]} lines @returns {uPlot.AlignedData}
 */
function columns(lines) {
  /** @param {Point} point */
  const span = ({ at, seconds }) => [Math.round(Date.parse(at) - 1000 * seconds), Date.parse(at)];
  const edges = [...new Set(lines.flatMap(({ points }) => points.flatMap(span)))].sort((a, b) => a - b);
  const times = edges.slice(1).flatMap((end, place) => [edges[place] / 1000 + EDGE, end / 1000]);
  const figures = lines.map(({ points, value }) => {
    const spans = points.map(span);
    return edges.slice(1).flatMap((end) => {
      const point = points[spans.findIndex(([from, to]) => from < end && end <= to)];
      const figure = point && !point.gap ? value(point) : null;
      return [figure, figure];
    });
  });
  return [times, ...figures];
}

/** @param {uPlot} plot */
function isZoomed({ data: [times], scales: { x } }) {
  return times.length > 1 && (Number(x.min) > times[0] || Number(x.max) < times[times.length - 1]);
}

/**
 * @param {HTMLElement} place @param {Line[]} lines @param {uPlot.AlignedData} data
 * @param {(figure: number) => string} format
 */
function create(place, lines, data, format) {
  // A canvas knows no CSS variables, so the theme's colours are looked up whenever it is drawn.
  /** @param {string} name */
  const colour = (name) => () => getComputedStyle(place).getPropertyValue(name);
  const rule = { stroke: colour("--chart-rule"), width: 1 };
  const axis = { stroke: colour("--chart-text"), grid: rule, ticks: rule };
  /** @type {uPlot.Series[]} */
  const series = lines.map(({ label }, index) => ({
    label,
    stroke: colour(index === 0 ? "--chart-first" : "--chart-second"),
    dash: index === 0 ? [] : [7, 4],
    width: 2,
    points: { show: false },
    value: pointedAtOrLatest(format),
  }));
  const plot = new uPlot(
    {
      width: place.clientWidth,
      height: HEIGHT,
      series: [{ value: pointerTime }, ...series],
      legend: { markers: { dash: (_, index) => (index === 1 ? "solid" : "dashed") } },
      axes: [
        { ...axis, space: 80, splits, values: (_, times) => times.map(clock) },
        { ...axis, size: 72, values: (_, figures) => figures.map(format) },
      ],
      scales: { y: { range: (_, __, most) => [0, most * 1.1 || 1] } },
      cursor: { sync: { key: "link" } },
    },
    data,
    place,
  );
  const observer = new ResizeObserver(() => plot.setSize({ width: place.clientWidth, height: HEIGHT }));
  observer.observe(place);
  plot.hooks.destroy = [() => observer.disconnect()];
  return plot;
}

/**
 * A line's figure in the legend, which so needs no mouse.
 * @param {(figure: number) => string} format @returns {uPlot.Series["value"]}
 */
function pointedAtOrLatest(format) {
  return ({ data }, pointedAt, line, place) => {
    const figure = place === null ? Array.from(data[line]).findLast(Number.isFinite) : pointedAt;
    return typeof figure === "number" ? format(figure) : "?";
  };
}

/** @param {uPlot} plot */
function pointerTime(plot) {
  const left = plot.cursor.left ?? -1;
  const seconds = left >= 0 ? plot.posToVal(left, "x") : plot.data[0][plot.data[0].length - 1];
  return seconds ? zonedTime(new Date(seconds * 1000)) : "?";
}

const STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21_600, 43_200, 86_400];

/**
 * Round local times, and always at least one, however narrow the chart is.
 * @param {uPlot} plot @param {number} _ @param {number} min @param {number} max
 */
function splits(plot, _, min, max) {
  const least = ((max - min) * 90) / (plot.width - 72);
  const step = STEPS.find((it) => it >= least) ?? 86_400 * Math.ceil(least / 86_400);
  const offset = 60 * new Date(min * 1000).getTimezoneOffset();
  const times = [];
  for (let time = Math.ceil((min - offset) / step) * step + offset; time <= max; time += step) times.push(time);
  return times.length > 0 ? times : [(min + max) / 2];
}

/** @param {number} seconds */
function clock(seconds) {
  const time = new Date(seconds * 1000);
  const isToday = time.toDateString() === new Date().toDateString();
  return uPlot.fmtDate(isToday ? "{HH}:{mm}:{ss}" : "{MMM} {D} {HH}:{mm}")(time);
}
