// The answers of api/v1/health, and what the page's parts all ask of them.
import { byName } from "../../lib/pattern.js";

/**
 * @typedef {{kind: string, text: string}} Cause
 * @typedef {{state: string, reason: string, causes?: Cause[], since: number, cluster: string}} Verdict
 * @typedef {{name: string, cluster: string, host: string, state: string, fault?: string, note?: string}} Member
 * @typedef {{name: string, state: string, since: number, stale?: boolean, flapping?: boolean}} Host
 * @typedef {Verdict & {up: number | null, down: number | null, hosts?: Host[]}} Nodes
 * @typedef {Member & {duty?: string, owned: number | null}} Owner
 * @typedef {Member & {role: string, term: number | null, lag: number | null}} Replica
 * @typedef {{name: string, state: string, heard: boolean, answers?: string[], refuses?: string[], silent?: string[]}} Peer
 * @typedef {{members: string[], quorum: boolean, serving: boolean}} Side
 * @typedef {{cluster: string, instance: string, members: Peer[], sides: Side[]}} Network
 * @typedef {{kind: string, cluster: string, instance?: string, group?: string, spans: Span[]}} Lane
 * @typedef {{cluster: string, host: string, hosts: string[], host_list: string, spans: Span[], reboots?: number[]}} HostLane
 * @typedef {{from: number, to: number, first: number, last: number, lanes: Lane[], hosts: HostLane[], more_hosts: number}} Lanes
 */

/**
 * @typedef {{time: number, nodes: Nodes[], partitions: Partitions[], raft: Raft[], networks: Network[],
 *   data_loss: (Verdict & {instance: string})[], problems: Problem[]}} Report
 * @typedef {Verdict & {kind: string, instance?: string, groups?: string[], title: string, hosts?: string[],
 *   host_list?: string, consequences?: Problem[]}} Problem
 * @typedef {Verdict & {instance: string, total: number | null, under_replicated: number | null,
 *   unavailable: number | null, migrating: number | null, skew: number | null, safe: boolean | null, members?: Owner[]}} Partitions
 * @typedef {Verdict & {instance: string, group: string, leader: string | null, term: number | null,
 *   voters: number | null, can_lose: number | null, elections: number, leader_hidden?: boolean, members?: Replica[]}} Raft
 * @typedef {{start: number, end: number, state: string, reason?: string, causes?: Cause[], merged?: number, mixed?: boolean, down?: string[],
 *   backups?: string, total?: number, hosts_up?: number, hosts_down?: number, under_replicated?: number, unavailable?: number, migrating?: number,
 *   owned?: Record<string, number>, leader?: string, term?: number, can_lose?: number, lag?: number,
 *   elections?: number}} Span
 * @typedef {{kind: string, cluster: string, start: number, end: number | null, state: string, text: string,
 *   hosts?: {cluster: string, host: string}[]}} Incident
 */

/** @type {Record<string, number | undefined>} */
const gravities = {
  ok: 0,
  up: 0,
  unknown: 1,
  degraded: 2,
  warning: 2,
  down: 3,
  critical: 3.5,
  split: 4,
  unavailable: 5,
  data_loss: 6,
};

/** @param {{state: string}} item */
export const gravity = ({ state }) => gravities[state] ?? 1;

/** @param {{state: string}[]} items */
export const worstGravity = (items) => items.reduce((worst, item) => Math.max(worst, gravity(item)), 0);

/** @param {{causes?: Cause[]}} verdict @param {string} kind */
export const hasCause = ({ causes = [] }, kind) => causes.some((cause) => cause.kind === kind);

/**
 * Makes a test for being about the same system.
 * @param {{cluster: string, instance?: string}} a
 * @returns {(b: {cluster: string, instance?: string}) => boolean}
 */
export const ofSystem = (a) => (b) => a.cluster === b.cluster && a.instance === b.instance;

/**
 * How many more voters a group can lose. That means nothing for one that is not known to serve.
 * @param {{state: string, can_lose?: number | null}} group
 */
export const marginOf = ({ state, can_lose: spare }) =>
  state === "ok" || state === "degraded" ? (spare ?? undefined) : undefined;

/**
 * "a, b and c", or "a, b and 7 more".
 * @param {string[]} names
 * @param {number} most
 */
export function listOf(names, most) {
  const words = names.length > most ? [...names.slice(0, most - 1), `${names.length - most + 1} more`] : names;
  return [words.slice(0, -1).join(", "), words.at(-1)].filter(Boolean).join(" and ");
}

/** gmetad does not log changes of lag below this many entries. */
export const leastLag = 100;

/**
 * A host without its domain, where room is short. An address stays whole.
 * @param {string} name
 */
export const shortName = (name) => name.replace(/^([^.]*[a-z][^.]*)\.[^@]*/i, "$1");

/**
 * Orders groups for reading: Hazelcast's METADATA, on which the others depend, comes first.
 * @param {{group?: string}} a
 * @param {{group?: string}} b
 */
export const byGroup = ({ group: a = "" }, { group: b = "" }) =>
  Number(b === "METADATA") - Number(a === "METADATA") || byName(a, b);

/**
 * The span at a time. Within reach of it, a graver span that is too short to point at is taken instead.
 * @param {Span[]} spans
 * @param {number} time
 * @param {number} [reach] in seconds
 */
export function spanAt(spans, time, reach = 0) {
  let found = spans.find((span) => span.start <= time && time < span.end);
  for (const span of spans) {
    const near = span.end - span.start < 2 * reach && span.start - reach <= time && time < span.end + reach;
    if (
      near &&
      (!found || gravity(span) > gravity(found) || (span.backups && !found.backups && gravity(span) === gravity(found)))
    )
      found = span;
  }
  return found;
}

/**
 * Joins neighbours that would be drawn alike, and leaves out spans whose key is undefined.
 * @param {Span[]} spans
 * @param {(span: Span) => unknown} keyOf
 */
export function runs(spans, keyOf) {
  /** @type {Span[]} */
  const joined = [];
  for (const span of spans) {
    const last = joined.at(-1);
    if (keyOf(span) === undefined) continue;
    if (last?.end === span.start && keyOf(last) === keyOf(span))
      Object.assign(last, { end: span.end, mixed: last.mixed || span.mixed });
    else joined.push({ ...span });
  }
  return joined;
}

/**
 * One lane that shows, at each moment, the worst of several: the gravest, and then the one with least to spare.
 * @param {Span[][]} lanes
 */
export function worstOf(lanes) {
  const times = [...new Set(lanes.flat().flatMap((span) => [span.start, span.end]))].sort((a, b) => a - b);
  const next = lanes.map(() => 0);
  const rank = (/** @type {Span} */ span) => gravity(span) * 1000 - (span.can_lose ?? 0);
  /** @type {Span[]} */
  const worst = [];
  times.slice(0, -1).forEach((start, i) => {
    /** @type {Span | undefined} */
    let chosen;
    let elections = 0;
    const down = new Set();
    lanes.forEach((spans, lane) => {
      while (spans[next[lane]]?.end <= start) next[lane]++;
      const span = spans[next[lane]];
      if (!span || span.start > start) return;
      if (!chosen || rank(span) > rank(chosen)) chosen = span;
      if (span.start === start) elections += span.elections ?? 0;
      span.down?.forEach((name) => down.add(name));
    });
    if (!chosen) return;
    const { state, reason, causes, can_lose, merged, mixed } = chosen;
    worst.push({
      start,
      end: times[i + 1],
      state,
      reason,
      causes,
      can_lose,
      merged,
      mixed,
      elections,
      down: [...down],
    });
  });
  return worst;
}

/** The longest pause within a story. */
const pauseSeconds = 10 * 60;

/**
 * Joins incidents that follow closely on each other in one cluster, and puts the latest story first. No story runs
 * across a time that gmetad did not watch.
 * @param {Incident[]} incidents oldest first
 */
export function storiesOf(incidents) {
  /** @type {Incident[][]} */
  const stories = [];
  /** @type {Map<string, Incident[]>} */
  const latest = new Map();
  for (const incident of incidents) {
    const story = latest.get(incident.cluster);
    if (incident.kind === "gap") {
      latest.clear();
      stories.push([incident]);
    } else if (story && incident.start - story[story.length - 1].start <= pauseSeconds) story.push(incident);
    else latest.set(incident.cluster, stories[stories.push([incident]) - 1]);
  }
  return stories.reverse();
}
