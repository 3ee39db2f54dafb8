// A line chart of a history. Its legend has the figures of now, or of the moment pointed at.
import { h } from "./dom.js";
import * as format from "./format.js";

/**
 * @import {History, Reading} from "./history.js"
 * @typedef {{label: string, read: (reading: Reading) => number | undefined}} Series
 */

const SPAN_MIN_MS = 60_000;
const SIZE = 1000;

/** @type {{title: string, share: number} | null} */
let pointer = null;

/**
 * The top of an axis whose middle is a round number too.
 * @param {number} value
 */
function ceiling(value) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return unit * ([2, 4, 6, 8, 10].find((step) => step * unit >= value) ?? 10);
}

/**
 * The points of each stretch without a gap.
 * @param {Reading[]} readings
 * @param {Series} series
 * @param {(time: number) => number} x
 * @param {number} top
 */
function stretches(readings, series, x, top) {
  /** @type {number[][][]} */
  const all = [[]];
  for (const reading of readings) {
    const value = series.read(reading);
    if (value === undefined || !reading.follows) all.push([]);
    if (value !== undefined)
      all.at(-1)?.push([x(reading.time), Math.round(SIZE * (1 - value / top))]);
  }
  return all.filter((points) => points.length > 0);
}

/**
 * @param {number[][][]} parts
 * @param {number} index
 */
function curve(parts, index) {
  const line = parts.map((points) => `M${points.join("L")}h0`);
  const area = parts.map((points) => `M${points[0][0]},${SIZE}L${points.join("L")}V${SIZE}z`);
  return [
    index === 0 && h("path.area.series-0", { d: area.join("") }),
    h(`path.line.series-${index}`, { d: line.join("") }),
  ];
}

/**
 * @param {string} title
 * @param {History} history
 * @param {Series[]} serieses
 */
function chart(title, { readings }, serieses) {
  const end = readings.at(-1)?.time ?? 0;
  const spanMs = Math.max(end - (readings[0]?.time ?? 0), SPAN_MIN_MS);
  const x = (/** @type {number} */ time) => Math.round(SIZE * (1 - (end - time) / spanMs));
  const top = ceiling(
    Math.max(...serieses.flatMap(({ read }) => readings.map((r) => read(r) ?? 0))),
  );
  const share = pointer?.title === title ? pointer.share : null;
  const pointed = share === null ? null : readings.find(({ time }) => x(time) >= share * SIZE);
  const shown = pointed ?? readings.at(-1);

  /** @param {PointerEvent} event */
  function point(event) {
    const box = /** @type {Element} */ (event.currentTarget).getBoundingClientRect();
    pointer = { title, share: (event.clientX - box.left) / box.width };
  }

  const legend = serieses.map(({ label, read }, i) =>
    h(`span.legend.series-${i}`, {}, label, h("b", {}, format.rate(shown && read(shown)))),
  );
  const plot = h(
    "svg",
    {
      viewBox: `0 0 ${SIZE} ${SIZE}`,
      preserveAspectRatio: "none",
      onpointermove: point,
      onpointerleave: () => (pointer = null),
    },
    h("path.grid", { d: [0, SIZE / 2, SIZE].map((y) => `M0,${y}H${SIZE}`).join("") }),
    serieses.map((series, i) => curve(stretches(readings, series, x, top), i)).reverse(),
    pointed && h("path.cursor", { d: `M${x(pointed.time)},0V${SIZE}` }),
  );
  const labels = (/** @type {string[]} */ texts) => texts.map((text) => h("span", {}, text));
  const times = [end - spanMs, shown?.time ?? end].map(format.clock);
  return h(
    "figure.chart",
    {},
    h("figcaption", {}, h("h2", {}, title), legend),
    h(
      "div.plot",
      { "aria-hidden": "true" },
      h("div.y-axis", {}, labels([top, top / 2, 0].map(format.short))),
      plot,
      h("div.x-axis", {}, labels(times)),
    ),
  );
}

/**
 * For a queue, or all of them.
 * @param {History} history
 */
export function messageCharts(history) {
  return h(
    "div.pair",
    {},
    chart("Messages a second", history, [
      { label: "In", read: ({ rates }) => rates.publish },
      { label: "Out", read: ({ rates }) => rates.deliver_get },
      { label: "Acked", read: ({ rates }) => rates.ack },
    ]),
    chart("Messages queued", history, [
      { label: "Ready", read: ({ levels }) => levels.ready },
      { label: "Unacked", read: ({ levels }) => levels.unacked },
    ]),
  );
}
