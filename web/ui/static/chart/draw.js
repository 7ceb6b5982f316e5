// Paints a plot with uPlot. Gestures, time labels and the legend are ours, and lie over or beside it.
import { canvasFont, color } from "../lib/theme.js";
import { formatValue } from "../lib/units.js";
import uPlot from "../vendor/uplot.js";
import { extentOf, layersOf, loneIndexes, timeAt } from "./layers.js";
import { valueAxis } from "./ticks.js";

/** @import { Plot, Series, Values } from "./layers.js" */

/** The room around the plotting area. The same left edge on every graph keeps their cursors in line. */
export const margin = { left: 54, top: 8, bottom: 6 };

/** A long label, such as "250 MiB/s", reaches this far into the padding of the card. */
export const overhang = 12;

const pixelsPerTick = 30;

/**
 * @param {{series: Series, heights: Values}} layer
 * @param {number} count of all the layers
 * @returns {uPlot.Series}
 */
function styleOf({ series, heights }, count) {
  const stroke = color(series.color);
  const lone = loneIndexes(heights);
  // A stack's layers cover one another, so their tint has to be opaque.
  const tint = () => color(`color-mix(in srgb, ${stroke} 55%, var(--surface))`);
  // A tint down to zero would be taken for part of the band of peaks.
  const type = series.high ? "line" : (series.type ?? "line");
  const fill = { stack: tint, area: () => color(series.color, 0.16), line: undefined }[type];
  return {
    stroke,
    fill,
    width: series.type === "stack" || count > 20 ? 1 : 1.5,
    dash: series.dashed ? [4 * devicePixelRatio, 3 * devicePixelRatio] : undefined,
    pxAlign: series.dashed ? 1 : 0,
    points: { show: false, filter: lone.length ? lone : null, size: 4, width: 0, fill: stroke },
  };
}

/**
 * The top and bottom of a band of peaks. A faint line keeps a peak that is one pixel wide in sight.
 * @param {Series} series
 * @returns {uPlot.Series[]}
 */
const edgeStyles = (series) =>
  [0, 1].map(() => ({ stroke: color(series.color, 0.45), width: 0.75, pxAlign: 0, points: { show: false } }));

/**
 * An axis of whole powers of ten.
 * @param {Values[]} rows
 * @param {string} units
 * @param {number} most
 */
function logAxis(rows, units, most) {
  const { low, high } = extentOf(rows);
  const first = Number.isFinite(low) ? Math.floor(Math.log10(low)) : 0;
  const last = Math.max(first + 1, Number.isFinite(high) ? Math.ceil(Math.log10(high)) : 0);
  const ticks = [];
  for (let power = first; power <= last; power += Math.ceil((last - first) / most)) {
    ticks.push({ at: 10 ** power, label: formatValue(10 ** power, units, { bare: true }) });
  }
  return { min: 10 ** first, max: 10 ** last, ticks };
}

/**
 * @param {HTMLElement} parent
 * @param {Plot} plot
 * @param {{start: number, end: number, width: number, height: number}} frame
 * @returns {uPlot} to be destroyed by the caller
 */
export function drawPlot(parent, plot, { start, end, width, height }) {
  const length = plot.series[0]?.values.length ?? 0;
  const levels = (plot.levels ?? []).map(({ value, color: levelColor }) => ({
    label: "",
    color: levelColor,
    dashed: true,
    values: Array(length).fill(value),
  }));
  const layers = layersOf([...plot.series, ...levels]);
  // A band is two more series, which come first so that every line lies over every band.
  const banded = plot.series.filter(({ high }) => high);
  const edges = banded.flatMap(({ high = [], low = [] }) => [high, low]);
  const rows = [...edges, ...layers.map(({ heights }) => heights)].map((heights) =>
    plot.log ? heights.map((y) => (y !== null && y > 0 ? y : null)) : heights,
  );
  const most = Math.min(6, Math.max(2, Math.floor(height / pixelsPerTick)));
  const units = plot.units ?? "";
  const axis = plot.log
    ? logAxis(rows, units, most)
    : valueAxis({ ...extentOf(rows), min: plot.min, max: plot.max }, units, most);

  return new uPlot(
    {
      width: width + overhang,
      height,
      drawOrder: /** @type {uPlot.DrawOrderKey[]} */ (["series", "axes"]),
      padding: [margin.top, 0, margin.bottom, 0],
      legend: { show: false },
      cursor: { show: false },
      scales: {
        x: { time: false, range: [start, end] },
        y: { distr: plot.log ? 3 : 1, range: [axis.min, axis.max] },
      },
      axes: [
        { show: false },
        {
          size: margin.left + overhang,
          gap: 6,
          font: canvasFont,
          stroke: color("--text-muted"),
          grid: { stroke: color("--gridline"), width: 1 },
          ticks: { show: false },
          splits: () => axis.ticks.map(({ at }) => at),
          filter: (_, splits) => splits,
          values: () => axis.ticks.map(({ label }) => label),
        },
      ],
      series: [{}, ...banded.flatMap(edgeStyles), ...layers.map((layer) => styleOf(layer, layers.length))],
      bands: banded.map((one, i) => ({
        series: [2 * i + 1, 2 * i + 2],
        fill: color(one.color, banded.length > 4 ? 0.08 : 0.22),
      })),
    },
    [Array.from({ length }, (_, i) => timeAt(plot, i)), ...rows],
    parent,
  );
}
