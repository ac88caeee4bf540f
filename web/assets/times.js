// Times in the reader's zone, which is always named.

const zone = new Intl.DateTimeFormat("en", { timeZoneName: "short" });

/** `2027-01-31 22:00:05 GMT+1`. @param {Date} time */
export function zonedTime(time) {
  const name = zone.formatToParts(time).find(({ type }) => type === "timeZoneName")?.value;
  return `${uPlot.fmtDate("{YYYY}-{MM}-{DD} {HH}:{mm}:{ss}")(time)} ${name}`;
}

/** The daemon writes them in UTC. @param {Document} page */
export function localizeTimes(page) {
  for (const time of page.querySelectorAll("time")) time.textContent = zonedTime(new Date(time.dateTime));
}
