// From the API's graphs to what the chart draws.

/** @import { Plot } from "../chart/layers.js" */
/** @import { Graph } from "../lib/types.js" */
/** @import { Params } from "../lib/query.js" */

/**
 * A graph's query string as parameters.
 * @param {string | URLSearchParams} text
 * @returns {Params}
 */
export function paramsOf(text) {
  const query = new URLSearchParams(text);
  return Object.fromEntries([...query.keys()].map((name) => [name, query.getAll(name)]));
}

/**
 * @param {Graph} graph
 * @returns {Plot}
 */
export function plotOf({ start, step, units, min, max, log, warn, crit, series, query }) {
  // A report's layer that never has any thickness, such as steal time on real hardware, only crowds the legend.
  const isReport = new URLSearchParams(query).has("g");
  const present = series.filter(({ style, values }) => !isReport || style !== "stack" || values.some(Boolean));
  const levels = [
    { value: warn, color: "--warn" },
    { value: crit, color: "--bad" },
  ];
  return {
    ...{ start, step, units, min, max, log },
    levels: levels.flatMap(({ value, color }) => (value === null ? [] : [{ value, color }])),
    series: (present.length ? present : series).map(({ style, color, color_dark, previous, ...rest }) => ({
      ...rest,
      type: previous ? "line" : style,
      dashed: previous,
      color: `light-dark(${color}, ${color_dark})`,
    })),
  };
}
