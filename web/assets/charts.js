// A link's history. Each chart's place and the address of its data are in the page.

/**
 * @typedef {"transmit_gbps" | "receive_gbps" | "wait_ticks_per_second" | "errors"} Field
 * @typedef {{at: string, seconds: number} & Record<Field, number | null>} Point
 * @typedef {{name: string, port: number, points: Point[]}} End
 * @typedef {{label: string, points: Point[], value: (point: Point) => number | null}} Line
 */

const HEIGHT = 180;

/** @param {End} end */
const portName = (end) => `${end.name}:${end.port}`;

/** @param {End[]} ends @param {Line["value"]} value @returns {Line[]} */
const eachEnd = (ends, value) =>
  ends.map((end) => ({ label: portName(end), points: end.points, value }));

/** @type {Record<string, (ends: End[]) => Line[]>} */
const LINES = {
  // One end's counters give both directions, and an adapter's may not be read.
  traffic(ends) {
    const end = ends.find(({ points }) => points.length > 0) ?? ends[0];
    return [
      { label: `from ${portName(end)}`, points: end.points, value: (at) => at.transmit_gbps },
      { label: `to ${portName(end)}`, points: end.points, value: (at) => at.receive_gbps },
    ];
  },
  errors: (ends) => eachEnd(ends, (at) => (at.errors === null ? null : at.errors / at.seconds)),
  waiting: (ends) => eachEnd(ends, (at) => at.wait_ticks_per_second),
};

/** @type {WeakMap<Element, uPlot>} */
const plots = new WeakMap();

const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export async function drawCharts() {
  const section = document.querySelector("[data-history]");
  if (!(section instanceof HTMLElement)) return;
  const answer = await fetch(String(section.dataset.history));
  if (!answer.ok) return;
  /** @type {{ends: End[]}} */
  const { ends } = await answer.json();
  for (const place of section.querySelectorAll(".chart")) {
    const lines = LINES[String(place.getAttribute("data-shows"))](ends);
    const data = uPlot.join(lines.map(columns));
    const plot = plots.get(place);
    // Whoever has zoomed in is reading: the view stays where they put it.
    if (plot) plot.setData(data, !isZoomed(plot));
    else plots.set(place, create(/** @type {HTMLElement} */ (place), lines, data));
  }
}

/** The two ends are read some milliseconds apart. @param {Line} line @returns {uPlot.AlignedData} */
function columns({ points, value }) {
  const bySecond = new Map(points.map((point) => [Math.round(Date.parse(point.at) / 1000), value(point)]));
  return [[...bySecond.keys()], [...bySecond.values()]];
}

/** @param {uPlot} plot */
function isZoomed({ data: [times], scales: { x } }) {
  return times.length > 1 && (Number(x.min) > times[0] || Number(x.max) < times[times.length - 1]);
}

/** @param {HTMLElement} place @param {Line[]} lines @param {uPlot.AlignedData} data */
function create(place, lines, data) {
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
    points: { show: (plot) => plot.data[0].length < 3 },
    value: pointedAtOrLatest(short.format),
  }));
  const plot = new uPlot(
    {
      width: place.clientWidth,
      height: HEIGHT,
      series: [{ value: pointedAtOrLatest(clock) }, ...series],
      legend: { markers: { dash: (_, index) => (index === 1 ? "solid" : "dashed") } },
      axes: [
        { ...axis, space: 110, values: (_, times) => times.map(clock) },
        { ...axis, values: (_, figures) => figures.map(short.format) },
      ],
      scales: { y: { range: (_, __, most) => [0, most * 1.1 || 1] } },
      cursor: { sync: { key: "link" } },
    },
    data,
    place,
  );
  new ResizeObserver(() => plot.setSize({ width: place.clientWidth, height: HEIGHT })).observe(place);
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

/** @param {number} seconds */
function clock(seconds) {
  const time = new Date(seconds * 1000);
  const isToday = time.toDateString() === new Date().toDateString();
  return uPlot.fmtDate(isToday ? "{HH}:{mm}:{ss}" : "{MMM} {D} {HH}:{mm}")(time);
}
