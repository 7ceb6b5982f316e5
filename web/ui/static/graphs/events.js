// Events, made few enough to read.
import { readHosts } from "../lib/hosts.js";
import { plural } from "../lib/units.js";

/** @import { Mark } from "../chart/marks.js" */
/** @import { Graph, GridEvent } from "../lib/types.js" */

/** @typedef {GridEvent & {hosts: string[]}} FoldedEvent */

/** Hosts that fail or boot within this many seconds of the last one did so together. */
const together = 120;

/**
 * Joins the hosts of a cluster that went down, or rebooted, together: a rack that lost power is one event.
 * @param {GridEvent[]} events
 * @returns {FoldedEvent[]} oldest first
 */
export function foldEvents(events) {
  /** @type {FoldedEvent[]} */
  const folded = [];
  /** @type {Map<string, {group: FoldedEvent, last: number}>} */
  const open = new Map();
  for (const event of events.toSorted((a, b) => a.start - b.start)) {
    const key = `${event.kind} ${event.end === null} ${event.cluster}`;
    const near = open.get(key);
    if (!event.host || !near || event.start - near.last > together || near.group.hosts.includes(event.host)) {
      const group = { ...event, hosts: event.host ? [event.host] : [] };
      folded.push(group);
      if (event.host) open.set(key, { group, last: event.start });
      continue;
    }
    const { group } = near;
    near.last = event.start;
    group.hosts.push(event.host);
    group.host = undefined;
    group.end &&= Math.max(group.end, event.end ?? 0);
    group.summary = `${plural(group.hosts.length, "host")} ${event.kind === "down" ? "went down" : "rebooted"}`;
  }
  return folded;
}

/**
 * Whether an event touches any of an aggregate's hosts. A pattern that only gmetad can read is taken to.
 * @param {GridEvent} event
 * @param {Graph} graph
 */
export function concerns(event, graph) {
  const pattern = readHosts(
    event.host_regex ?? "",
    graph.series.map(({ host }) => host ?? ""),
  );
  return graph.series.some(({ cluster, host }) => {
    if (cluster && event.cluster && event.cluster.toLowerCase() !== cluster.toLowerCase()) return false;
    if (!host) return false;
    return event.host ? event.host === host : !pattern || pattern.test(host) || pattern.test(cluster ?? "");
  });
}

/**
 * @param {GridEvent[]} events
 * @param {boolean} ofOneHost its outages are shaded; on a graph of many, one host's outage is only a line
 * @returns {Mark[]}
 */
export function marksOf(events, ofOneHost) {
  return foldEvents(events).map(({ kind, start, end, summary, color }) => ({
    start,
    end: kind !== "down" ? end : ofOneHost ? (end ?? Infinity) : null,
    summary,
    color: color ?? (kind === "down" ? "--bad" : undefined),
  }));
}
