// Who can reach whom, as the nodes and links of a drawing and as sentences.
import { byName } from "../../lib/pattern.js";
import { formatCount, plural } from "../../lib/units.js";
import { listOf, shortName } from "./model.js";

/** @import { Member, Network, Peer, Raft, Side } from "./model.js" */

/**
 * @typedef {"answers" | "refuses" | "silent"} Outcome
 * @typedef {keyof typeof conditions} Condition
 * @typedef {{names: string[], side: number, condition: Condition}} Node side is past the last for a member on none
 * @typedef {{from: Node, to: Node, kind: "open" | "refused" | "one-way" | "cut" | "dead"}} Link
 *   a one-way link works from the one to the other
 */

/** With more members than this, those that are alike share a node. */
const mostApart = 9;
const longestLabel = 14;
/** Sides past these are drawn as one. */
export const mostSides = 4;

/** What can be said of a member: a state for its icon, a label, and what that means. */
export const conditions = {
  up: { state: "up", label: "", meaning: "" },
  no_agent: { state: "up", label: "no agent", meaning: "the port answers, but no agent reports from there" },
  agent_silent: {
    state: "stale",
    label: "agent silent",
    meaning: "the port answers, but gmetad does not hear the agent",
  },
  unknown: { state: "unknown", label: "unknown", meaning: "the agent is heard, but cannot tell how the process is" },
  starting: { state: "unknown", label: "starting", meaning: "the process is still starting" },
  hung: { state: "down", label: "not working", meaning: "the port is open, but the process does not work" },
  process_down: { state: "down", label: "process down", meaning: "the process is down, but the machine is up" },
  machine_silent: {
    state: "down",
    label: "machine silent",
    meaning: "the machine is dead, or cut off from its peers and from gmetad",
  },
  unreached: {
    state: "unknown",
    label: "no answer",
    meaning: "nothing answers, which may be a firewall or a dead machine",
  },
};

/**
 * What each agent that is heard found, by the names of the two ends.
 * @param {Peer[]} peers
 * @returns {{from: string, to: string, outcome: Outcome}[]}
 */
const attemptsOf = (peers) =>
  peers
    .filter(({ heard }) => heard)
    .flatMap((peer) =>
      /** @type {const} */ (["answers", "refuses", "silent"]).flatMap((outcome) =>
        (peer[outcome] ?? []).map((to) => ({ from: peer.name, to, outcome })),
      ),
    );

/**
 * @param {Peer} peer
 * @param {Outcome[]} found what the others found on trying it
 * @param {Member} [member] as its system's verdicts know it, if it has an agent
 * @returns {Condition}
 */
function conditionOf({ state, heard }, found, member) {
  const [answers, refuses] = [found.includes("answers"), found.includes("refuses")];
  if (member?.fault === "starting") return "starting";
  if (!heard && answers) return member ? "agent_silent" : "no_agent";
  if (!heard && !refuses) return state === "down" ? "machine_silent" : "unreached";
  if (!heard || state === "down") return answers && !refuses ? "hung" : "process_down";
  return state === "up" ? "up" : "unknown";
}

/**
 * @param {Node} a
 * @param {Node} b
 * @param {Outcome} [there] the worst that came of a trying b
 * @param {Outcome} [back]
 * @returns {Link[]}
 */
function linkOf(a, b, there, back) {
  const link = (/** @type {Link["kind"]} */ kind, forward = true) => [
    { kind, from: forward ? a : b, to: forward ? b : a },
  ];
  if (!there && !back) return [];
  if (there !== "silent" && back !== "silent")
    return there === "refuses" || back === "refuses" ? link("refused", there === "refuses") : link("open");
  if (there && back && there !== back) return link("one-way", back === "silent");
  return link([a, b].some(isSilent) ? "dead" : "cut");
}

/** Whether nothing at all comes from its machines. @param {Node} node */
export const isSilent = ({ condition }) => condition === "machine_silent" || condition === "unreached";

/**
 * The nodes, side by side in the order of the sides, and the links that were tried.
 * @param {Network} network
 * @param {Member[]} members of the system's verdicts
 */
export function graphOf({ members: peers, sides }, members) {
  const attempts = attemptsOf(peers);
  const found = Map.groupBy(attempts, ({ to }) => to);
  const known = new Map(members.map((member) => [member.name, member]));
  const sideOf = new Map(sides.flatMap((side, i) => side.members.map((name) => [name, Math.min(i, mostSides - 1)])));
  const blocked = attempts.filter(
    ({ from, to, outcome }) => outcome === "silent" && sideOf.get(from) === sideOf.get(to),
  );
  const [senders, receivers] = [new Set(blocked.map(({ from }) => from)), new Set(blocked.map(({ to }) => to))];

  const single = peers
    .map((peer) => ({
      name: peer.name,
      side: sideOf.get(peer.name) ?? mostSides,
      condition: conditionOf(peer, found.get(peer.name)?.map(({ outcome }) => outcome) ?? [], known.get(peer.name)),
    }))
    .sort((a, b) => a.side - b.side || byName(a.name, b.name));
  const alike = Map.groupBy(single, ({ name, side, condition }) =>
    peers.length <= mostApart ? name : `${side} ${condition} ${senders.has(name)} ${receivers.has(name)}`,
  );
  /** @type {Node[]} */
  const nodes = [...alike.values()].map((group) => ({ ...group[0], names: group.map(({ name }) => name) }));

  const placeOf = new Map(nodes.flatMap(({ names }, i) => names.map((name) => [name, i])));
  const between = Map.groupBy(attempts, ({ from, to }) => `${placeOf.get(from)} ${placeOf.get(to)}`);
  const worst = (/** @type {number} */ from, /** @type {number} */ to) =>
    /** @type {const} */ (["silent", "refuses", "answers"]).find((outcome) =>
      between.get(`${from} ${to}`)?.some((attempt) => attempt.outcome === outcome),
    );
  const links = nodes.flatMap((a, i) => nodes.flatMap((b, j) => (i < j ? linkOf(a, b, worst(i, j), worst(j, i)) : [])));
  return { nodes, links };
}

/**
 * Makes labels that have room on the ring and still differ. Long names lose the words at each end that all share.
 * @param {string[]} names
 * @returns {(name: string) => string}
 */
export function labeller(names) {
  const short = new Set(names.map(shortName));
  const distinct = short.size === names.length;
  if (names.length < 2 || (distinct && [...short].every(({ length }) => length <= longestLabel))) return shortName;
  const wordsOf = (/** @type {string} */ name) => (distinct ? shortName(name) : name).split(/(?=[-._:@])/);
  const all = names.map(wordsOf);
  const differ = (/** @type {number} */ at) => all.some((words) => words.at(at) !== all[0].at(at));
  // A shared word is kept if a name would otherwise have none left.
  const most = Math.min(...all.map(({ length }) => length)) - 1;
  let [head, tail] = [0, 0];
  while (head < most && !differ(head)) head++;
  while (head + tail < most && !differ(-1 - tail)) tail++;
  return (name) =>
    `${head ? "…" : ""}${wordsOf(name)
      .slice(head, -tail || undefined)
      .join("")}${tail ? "…" : ""}`;
}

/** @param {string[]} names */
const who = (names, most = 5) => listOf([...new Set(names)].sort(byName).map(shortName), most);

/**
 * What is wrong with the network and its members, or that nothing is.
 * @param {Network} network
 * @param {Node[]} nodes
 */
export function findingsOf({ members: peers, sides }, nodes) {
  const sideOf = new Map(sides.flatMap((side, i) => side.members.map((name) => [name, i])));
  const attempts = attemptsOf(peers);
  const outcomes = new Map(attempts.map(({ from, to, outcome }) => [`${from}\0${to}`, outcome]));
  const failed = attempts.filter(({ to, outcome }) => outcome === "silent" && sideOf.has(to));
  const back = (/** @type {{from: string, to: string}} */ { from, to }) => outcomes.get(`${to}\0${from}`);
  const oneWay = failed.filter((attempt) => (back(attempt) ?? "silent") !== "silent");
  const within = failed.filter((attempt) => sideOf.get(attempt.from) === sideOf.get(attempt.to));
  const findings = [
    ...(sides.length > 1 ? [`The network is cut into ${formatCount(sides.length)} sides.`] : []),
    ...byTargets(oneWay).map(([from, to]) => `One way only: ${from} cannot reach ${to}, though the way back works.`),
    ...byTargets(within.filter((attempt) => back(attempt) === "silent" && attempt.from < attempt.to)).map(
      ([from, to]) => `The network is cut between ${from} and ${to}, but others join them.`,
    ),
    ...byTargets(within.filter((attempt) => !back(attempt))).map(([from, to]) => `${from} cannot reach ${to}.`),
    ...[...Map.groupBy(nodes, ({ condition }) => condition)]
      .filter(([condition]) => condition !== "up")
      .map(([condition, group]) => `${who(group.flatMap(({ names }) => names))}: ${conditions[condition].meaning}.`),
  ];
  if (findings.length > 0) return findings;
  const answered = attempts.filter(({ outcome }) => outcome === "answers").length;
  if (answered === peers.length * (peers.length - 1)) return ["Every member reaches every other."];
  if (answered === attempts.length) return ["Every connection that agents try is answered."];
  return [`${formatCount(answered)} of the ${plural(attempts.length, "connection")} that agents try are answered.`];
}

/**
 * Joins the members that fail to reach the same ones, and names both.
 * @param {{from: string, to: string}[]} attempts
 */
function byTargets(attempts) {
  const each = [...Map.groupBy(attempts, ({ from }) => from)].map(([from, own]) => ({
    from,
    targets: own.map(({ to }) => to),
  }));
  return [...Map.groupBy(each, ({ targets }) => targets.join("\0")).values()].map((group) => [
    who(group.map(({ from }) => from)),
    who(group[0].targets),
  ]);
}

/**
 * What one node's agents found, in words.
 * @param {Network} network
 * @param {Node} node
 */
export function viewFrom({ members: peers }, { names, condition }) {
  const own = attemptsOf(peers.filter(({ name }) => names.includes(name)));
  const clause = (/** @type {Outcome} */ wanted, /** @type {string} */ words) => {
    const others = own.filter(({ outcome }) => outcome === wanted).map(({ to }) => to);
    return others.length > 0 && `${words} ${who(others, mostApart)}`;
  };
  const clauses = [
    conditions[condition].meaning,
    clause("answers", "answered by"),
    clause("refuses", "refused by"),
    clause("silent", "no answer from"),
  ];
  return `${who(names, 50)}: ${clauses.filter(Boolean).join("; ") || "no peer is tried from there"}.`;
}

/**
 * What a side holds. Of several groups, each may have its quorum on another side.
 * @param {Side} side
 * @param {Raft[]} groups
 */
export function holdingOf({ members: names, quorum }, groups) {
  if (groups.length === 0) return quorum ? "Majority" : "No majority";
  const votersOf = (/** @type {Raft} */ { members = [] }) => members.filter(({ role }) => role !== "learner");
  if (groups.length === 1 || groups.some((group) => votersOf(group).length !== group.voters))
    return quorum ? "Has quorum" : "No quorum";
  const held = groups.filter((group) => {
    const here = votersOf(group).filter(({ name, state }) => state !== "down" && names.includes(name));
    return 2 * here.length > votersOf(group).length;
  });
  if (held.length === 0 || held.length === groups.length) return held.length ? "Has quorum" : "No quorum";
  const named = held.map(({ group }) => group);
  return `Quorum of ${held.length <= 2 ? listOf(named, 2) : `${formatCount(held.length)} of ${plural(groups.length, "group")}`}`;
}
