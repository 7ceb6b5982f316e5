// The numbers behind the colours of the host map and the heatmap.

/** @import { Numbers } from "../../lib/types.js" */

/** @typedef {{low: number, high: number, clipped: boolean}} HeatScale */

export const heatLevels = 32;
const mostSamples = 20000;

/**
 * The values that the palest and the deepest colour stand for. One runaway host must not wash out all the others,
 * so values far above the 99th percentile share the deepest colour.
 * @param {Numbers[]} rows
 * @returns {HeatScale}
 */
export function heatScale(rows) {
  const stride = Math.ceil(rows.reduce((count, row) => count + row.length, 0) / mostSamples) | 1;
  const sample = [];
  let [low, high, seen] = [0, -Infinity, 0];
  for (const row of rows) {
    for (const value of row) {
      if (value === null) continue;
      if (value < low) low = value;
      if (value > high) high = value;
      if (seen++ % stride === 0) sample.push(value);
    }
  }
  const usual = Float64Array.from(sample).sort()[Math.floor(sample.length * 0.99)];
  const clipped = usual > low && high - low > 1.5 * (usual - low);
  if (clipped) return { low, high: low + 1.25 * (usual - low), clipped };
  return { low, high: high > low ? high : low + 1, clipped };
}

/**
 * @param {number} value
 * @param {HeatScale} scale
 */
export function heatLevel(value, { low, high }) {
  return Math.max(0, Math.min(heatLevels - 1, Math.floor(((value - low) / (high - low)) * heatLevels)));
}

/**
 * Where several hosts share a row of pixels, the one that the row shows at a time: the highest.
 * @template {{values: Numbers}} Host
 * @param {Host[]} hosts
 * @param {number} rows how many rows they are drawn in
 * @param {number} row
 * @param {number} index of the time
 */
export function hostInRow(hosts, rows, row, index) {
  const first = Math.floor((row * hosts.length) / rows);
  const end = Math.floor(((row + 1) * hosts.length) / rows);
  let best = hosts[first];
  for (let i = first + 1; i < end; i++) {
    if ((hosts[i].values[index] ?? -Infinity) > (best.values[index] ?? -Infinity)) best = hosts[i];
  }
  return best;
}
