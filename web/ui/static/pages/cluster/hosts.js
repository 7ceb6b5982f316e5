// A cluster's hosts: their present and their history joined, and the orders they are shown in.
import { meanOf } from "../../chart/layers.js";
import { byName } from "../../lib/pattern.js";

/** @import { Cluster, HostState, Matrix, Numbers, Outage } from "../../lib/types.js" */

/**
 * @typedef {object} HostRow
 * @property {string} name
 * @property {HostState | "unknown"} state unknown for a past time at which its cluster was not heard
 * @property {number} heard
 * @property {string} location
 * @property {number | null} value now, or its mean over a past range
 * @property {Numbers} values over the range; empty without history
 * @property {number} outlier its distance from its nearest peers
 * @property {Outage[]} outages in the range
 * @property {boolean} wasDown in a past range, though not at its end
 * @property {string} [fault] why it has no values
 */

/** From this score on, a host stands out. */
export const outlierScore = 3.5;

/**
 * The outage that a host was in at a time, if any.
 * @param {Pick<HostRow, "outages">} host
 * @param {number} time
 */
export const outageAt = ({ outages }, time) => outages.find(({ start, end }) => start < time && time <= (end ?? time));

/**
 * @param {Pick<Cluster, "hosts" | "reachable">} cluster
 * @param {Matrix | undefined} matrix it also has the hosts that retired during the range
 * @param {boolean} past the hosts are wanted as they were in the matrix's range
 * @returns {HostRow[]} by name
 */
export function joinHosts({ hosts: columns, reachable }, matrix, past) {
  const columnOf = new Map(columns.name.map((name, i) => [name, i]));
  const rowOf = new Map(matrix?.hosts.map((name, i) => [name, i]));
  /** @type {Map<string, Outage[]>} */
  const outagesOf = new Map();
  for (const outage of matrix?.outages ?? [])
    outagesOf.set(outage.host, [...(outagesOf.get(outage.host) ?? []), outage]);
  const faults = new Map([
    ...(matrix?.unreadable ?? []).map((name) => /** @type {const} */ ([name, "Cannot be read"])),
    ...(matrix?.unlike ?? []).map((name) => /** @type {const} */ ([name, "In other units"])),
  ]);
  return [...new Set([...columnOf.keys(), ...rowOf.keys()])].sort(byName).map((name) => {
    const [i, row] = [columnOf.get(name) ?? -1, rowOf.get(name) ?? -1];
    /** @type {HostRow} */
    const host = {
      name,
      state: columns.state[i] ?? "retired",
      heard: columns.heard[i] ?? 0,
      location: columns.location[i] ?? "",
      value: columns.value[i] ?? null,
      values: matrix?.values[row] ?? [],
      outlier: matrix?.outlier[row] ?? 0,
      outages: outagesOf.get(name) ?? [],
      wasDown: false,
      fault: faults.get(name),
    };
    if (!past) return host;
    const lasting = host.outages.find(({ end }) => end === null);
    const state = !reachable ? "unknown" : lasting ? "down" : "up";
    const wasDown = !lasting && host.outages.length > 0;
    return { ...host, state, heard: lasting?.start ?? 0, value: meanOf(host.values), wasDown };
  });
}

/** @type {{value: string, label: string, rank: (host: HostRow) => number}[]} */
export const orders = [
  { value: "", label: "Outliers first", rank: ({ outlier }) => (outlier > outlierScore ? -outlier : 0) },
  { value: "by name", label: "Name", rank: () => 0 },
  { value: "descending", label: "Highest first", rank: ({ value }) => (value === null ? Number.MAX_VALUE : -value) },
  { value: "ascending", label: "Lowest first", rank: ({ value }) => value ?? Number.MAX_VALUE },
];

/**
 * Hosts that are down come first in every order, and then those that are stale or were down. Ties keep their order.
 * @param {HostRow[]} hosts
 * @param {(host: HostRow) => number} rank
 */
export function sortHosts(hosts, rank) {
  const trouble = (/** @type {HostRow} */ { state, wasDown }) =>
    state === "down" ? 2 : state === "stale" || wasDown ? 1 : 0;
  return hosts.toSorted((a, b) => trouble(b) - trouble(a) || rank(a) - rank(b));
}

/**
 * What a host adds to a stack: nothing known in rows that others have yet to fill, and
 * elsewhere its value for the share of the row in which it ran.
 * @param {Pick<HostRow, "name" | "values">} host
 * @param {Pick<Matrix, "complete" | "presence">} matrix
 * @returns {Numbers}
 */
export function asAddend({ name, values }, { complete, presence }) {
  const shares = presence?.[name];
  return values.map((value, i) => (value === null || i >= complete ? null : value * (shares?.[i] ?? 1)));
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
