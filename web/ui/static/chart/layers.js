// From a graph's series to the shapes that are painted. Unknown values are null, and stay gaps.

/** @typedef {(number | null)[]} Values */

/**
 * @typedef {object} Series
 * @property {string} label
 * @property {Values} values
 * @property {Values} [low] the least sample in each row, if its peaks are shown
 * @property {Values} [high] the greatest
 * @property {string} color a token such as "--series-1", or a CSS colour
 * @property {"line" | "area" | "stack"} [type] a line unless given
 * @property {boolean} [dashed] for a limit or an earlier period
 * @property {boolean} [total] the sum of the others
 * @property {number} [pending] rows at the end that have yet to be filled
 * @property {string} [units] its own, if the plot's series have none in common
 */

/**
 * @typedef {object} Plot
 * @property {number} start value i covers the step that ends at start + (i + 1) × step
 * @property {number} step
 * @property {Series[]} series
 * @property {string} [units]
 * @property {number | null} [min]
 * @property {number | null} [max]
 * @property {boolean} [log]
 * @property {{value: number, color: string}[]} [levels] thresholds, drawn across the graph
 */

/**
 * Returns the series in painting order, each with the heights to paint. Stacked ones are filled down to zero,
 * so the top one comes first; one that is unknown takes no room, and the stack has a gap only where all are.
 * @param {Series[]} series
 * @returns {{series: Series, heights: Values}[]}
 */
export function layersOf(series) {
  const stacked = series.filter(({ type }) => type === "stack");
  const length = stacked[0]?.values.length ?? 0;
  const known = Array.from({ length }, (_, i) => stacked.some(({ values }) => values[i] != null));
  const above = new Float64Array(length);
  const below = new Float64Array(length);
  const stack = stacked.map((one) => ({
    series: one,
    heights: one.values.map((value, i) => {
      if (!known[i]) return null;
      return value != null && value < 0 ? (below[i] += value) : (above[i] += value ?? 0);
    }),
  }));
  const plain = (/** @type {string} */ wanted) =>
    series.filter(({ type = "line" }) => type === wanted).map((one) => ({ series: one, heights: one.values }));
  return [...stack.reverse(), ...plain("area"), ...plain("line")];
}

/**
 * The lowest and highest of the known values. Without any, low is Infinity.
 * @param {Iterable<Values>} rows
 */
export function extentOf(rows) {
  let [low, high] = [Infinity, -Infinity];
  for (const row of rows) {
    for (const value of row) {
      if (value === null) continue;
      if (value < low) low = value;
      if (value > high) high = value;
    }
  }
  return { low, high };
}

/**
 * The indexes of values that a line alone would not show: those with a gap on both sides, and the first few of a
 * series that has only just begun.
 * @param {Values} values
 */
export function loneIndexes(values) {
  const known = [];
  for (let i = 0; i < values.length; i++) if (values[i] != null) known.push(i);
  const isYoung = known.length < values.length / 40;
  return isYoung ? known : known.filter((i) => values[i - 1] == null && values[i + 1] == null);
}

/**
 * The index of the value drawn nearest to a time. It may lie outside the values.
 * @param {{start: number, step: number}} rows
 * @param {number} time
 */
export const indexAt = ({ start, step }, time) => Math.round((time - start) / step) - 1;

/**
 * The time at which a value is drawn.
 * @param {{start: number, step: number}} rows
 * @param {number} index
 */
export const timeAt = ({ start, step }, index) => start + (index + 1) * step;

/**
 * The value at the end of a series. The newest rows are often not complete yet, so it looks back a little, but a
 * series that stopped earlier has no value now.
 * @param {Pick<Series, "values" | "pending">} series
 * @param {number} step
 */
export function latestOf({ values, pending = 0 }, step) {
  return values.slice(-Math.max(3, Math.ceil(60 / step), pending + 1)).findLast((value) => value !== null) ?? null;
}

/**
 * The mean of the known values.
 * @param {Values} values
 */
export function meanOf(values) {
  const known = values.filter((value) => value !== null);
  return known.length ? known.reduce((sum, value) => sum + value, 0) / known.length : null;
}

/**
 * Puts the total first, where a list that is cut short still shows it.
 * @template {{total?: boolean}} T
 * @param {T[]} series
 */
export const totalFirst = (series) => series.toSorted((a, b) => Number(b.total ?? 0) - Number(a.total ?? 0));

/**
 * The series at a place on the drawing: the layer of a stack that covers it, or else the nearest line.
 * @param {{series: Series, heights: Values}[]} layers in painting order
 * @param {number} index
 * @param {number} y
 */
export function seriesAt(layers, index, y) {
  const known = layers.filter(({ series }) => series.values[index] != null);
  const heightOf = (/** @type {{heights: Values}} */ { heights }) => heights[index] ?? 0;
  const covering = known.findLast((layer) => layer.series.type === "stack" && heightOf(layer) / y >= 1);
  const nearest = known.sort((a, b) => Math.abs(heightOf(a) - y) - Math.abs(heightOf(b) - y))[0];
  return (covering ?? nearest)?.series;
}
