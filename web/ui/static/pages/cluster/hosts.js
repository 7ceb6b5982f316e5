// A cluster's hosts: their present and their history joined, and the orders they are shown in.
import { byName } from "../../lib/pattern.js";

/** @import { Cluster, HostState, Matrix, Numbers } from "../../lib/types.js" */

/**
 * @typedef {object} HostRow
 * @property {string} name
 * @property {HostState} state
 * @property {number} heard
 * @property {string} location
 * @property {number | null} value now
 * @property {Numbers} values over the range; empty without history
 * @property {number} outlier its distance from the median host
 */

/** From this many robust standard deviations on, a host stands out. */
export const outlierScore = 3.5;

/**
 * @param {Cluster["hosts"]} columns
 * @param {Matrix} [matrix]
 * @returns {HostRow[]} by name
 */
export function joinHosts(columns, matrix) {
  const rowOf = new Map(matrix?.hosts.map((name, i) => [name, i]));
  return columns.name
    .map((name, i) => {
      const row = rowOf.get(name) ?? -1;
      return {
        name,
        state: columns.state[i],
        heard: columns.heard[i],
        location: columns.location[i],
        value: columns.value[i],
        values: matrix?.values[row] ?? [],
        outlier: matrix?.outlier[row] ?? 0,
      };
    })
    .sort((a, b) => byName(a.name, b.name));
}

/** @type {{value: string, label: string, rank: (host: HostRow) => number}[]} */
export const orders = [
  { value: "", label: "Outliers first", rank: ({ outlier }) => (outlier > outlierScore ? -outlier : 0) },
  { value: "by name", label: "Name", rank: () => 0 },
  { value: "descending", label: "Highest first", rank: ({ value }) => (value === null ? Number.MAX_VALUE : -value) },
  { value: "ascending", label: "Lowest first", rank: ({ value }) => value ?? Number.MAX_VALUE },
];

/**
 * Hosts that are down come first in every order, and then stale ones. Ties keep their order.
 * @param {HostRow[]} hosts
 * @param {(host: HostRow) => number} rank
 */
export function sortHosts(hosts, rank) {
  const trouble = (/** @type {HostRow} */ { state }) => (state === "down" ? 2 : state === "stale" ? 1 : 0);
  return hosts.toSorted((a, b) => trouble(b) - trouble(a) || rank(a) - rank(b));
}

/**
 * The largest few hosts one by one, and the sum of the rest.
 * @param {HostRow[]} hosts
 * @param {number} most
 * @returns {{largest: HostRow[], rest: Numbers | null}}
 */
export function splitLargest(hosts, most) {
  if (hosts.length <= most) return { largest: hosts, rest: null };
  const total = (/** @type {Numbers} */ values) =>
    values.reduce((/** @type {number} */ sum, value) => sum + (value ?? 0), 0);
  const ranked = hosts.map((host) => ({ host, size: total(host.values) })).sort((a, b) => b.size - a.size);
  /** @type {Numbers} */
  const rest = ranked[0].host.values.map(() => null);
  for (const { host } of ranked.slice(most)) {
    host.values.forEach((value, i) => value === null || (rest[i] = (rest[i] ?? 0) + value));
  }
  return { largest: ranked.slice(0, most).map(({ host }) => host), rest };
}
