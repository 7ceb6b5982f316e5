// What is wrong, where, and since when, with each consequence under its cause.
import { clock } from "../lib/clock.js";
import { html, useState } from "../lib/dom.js";
import { formatCount, plural } from "../lib/format.js";
import { byName } from "../lib/pattern.js";
import { presetParams, presets } from "../lib/range.js";
import { href } from "../lib/router.js";
import { useApi } from "../lib/use-api.js";
import { alertHref } from "../pages/alerts/list.js";
import { foldHosts, groupAlerts, standingOf } from "../pages/alerts/model.js";
import { gravity, worstGravity } from "../pages/health/model.js";
import { Since, State } from "./state.js";

/** @import { Problem } from "../lib/types.js" */
/** @import { Alerts } from "../pages/alerts/model.js" */
/** @import { Problem as HealthProblem } from "../pages/health/model.js" */

/**
 * @typedef {object} Entry
 * @property {string} state
 * @property {string} title
 * @property {string} href
 * @property {number | null} since
 * @property {import("../lib/dom.js").Children} [reason]
 * @property {Entry[]} consequences
 */

const foldedEntries = 6;
const namedHosts = 6;

/** @type {Record<string, string | undefined>} */
const states = { source_unreachable: "unreachable", hosts_down: "down", hosts_stale: "stale" };

/**
 * The present problems as health judges them; undefined until they are known.
 * @param {string} [cluster]
 * @returns {HealthProblem[] | undefined}
 */
export const useHealthProblems = (cluster) => useApi("health", { c: cluster, problems: 1 }).data?.problems;

/**
 * The present alerts; undefined until they are known.
 * @param {string} [cluster]
 * @returns {Alerts | undefined}
 */
export const useAlerts = (cluster) => useApi("alerts", { c: cluster }).data;

/**
 * What fires, but for alerts that only say what the list says already.
 * @param {Alerts} answer
 * @param {boolean} listed there are problems already
 * @returns {Entry[]}
 */
function alertEntries({ alerts, counts }, listed) {
  const firing = alerts.filter((alert) => standingOf(alert) === "firing" && (alert.cause.kind === "rule" || !listed));
  const entries = groupAlerts(firing).map(
    ({ alerts: [first, second], hosts, severity, title, cluster, since, ended }) => ({
      state: severity,
      title,
      since,
      href: second ? href({ page: "alerts", c: cluster }) : alertHref(first),
      reason: [hosts.length > 1 && foldHosts(hosts), cluster && `in ${cluster}`, ended && "(clearing)"]
        .filter(Boolean)
        .join(" "),
      consequences: [],
    }),
  );
  const quiet = counts.silenced + (listed || entries.length > 0 ? 0 : counts.muted);
  const title = `${plural(quiet, "alert")} that nobody is told of`;
  return quiet
    ? [...entries, { state: "silenced", title, since: null, href: href({ page: "alerts" }), consequences: [] }]
    : entries;
}

/**
 * The health page for a problem: at the moment given, or else over a range that shows how it began.
 * @param {HealthProblem} problem
 * @param {number} [at]
 */
export function healthHref({ cluster, since }, at) {
  if (at) return href({ page: "health", c: cluster, at });
  const preset = presets.find(({ seconds }) => clock.value - since < seconds * 0.9) ?? presets[presets.length - 1];
  return href({ page: "health", c: cluster, ...presetParams(preset.name) });
}

/**
 * @param {Problem} problem
 * @returns {Omit<Entry, "consequences">}
 */
function entryOf({ kind, message, title = message, detail, since, cluster, grid, count = 0, hosts = [] }) {
  const hostHref = (/** @type {string} */ name) => href({ c: cluster, h: name });
  const entry = { state: states[kind] ?? "warning", title, reason: detail, since, href: href({ page: "status" }) };
  if (kind === "source_unreachable") return entry;
  if (grid) return { ...entry, href: href({ G: grid }) };
  if (!cluster) return entry;
  if (hosts.length === 1) return { ...entry, href: hostHref(hosts[0].name) };
  const names = hosts.map(({ name }) => name).sort(byName);
  const reason = html`<span class="problem-hosts">
    ${names.slice(0, namedHosts).map((name) => html`<a href=${hostHref(name)}>${name}</a>`)}
    ${count > namedHosts && html`<span>and ${formatCount(count - namedHosts)} more</span>`}
  </span>`;
  return { ...entry, href: href({ c: cluster }), reason };
}

/**
 * @param {HealthProblem} problem
 * @returns {Entry}
 */
function systemEntry(problem) {
  const { state, title, reason, since, consequences = [] } = problem;
  return { state, title, reason, since, href: healthHref(problem), consequences: consequences.map(systemEntry) };
}

/**
 * Whether health's problem is one that the grid tells of too.
 * @param {Problem} problem
 * @param {HealthProblem} judged
 */
const isSame = ({ kind, cluster, host_list: hosts }, judged) =>
  cluster === judged.cluster &&
  (judged.kind === "host" ? hosts === judged.host_list : judged.kind === "nodes" && kind === "source_unreachable");

/**
 * An entry and all that follows from it.
 * @template {{consequences?: T[]}} T
 * @param {T} entry
 * @returns {T[]}
 */
export const withConsequences = (entry) => [entry, ...(entry.consequences ?? []).flatMap(withConsequences)];

/**
 * One list of the grid's own problems and its systems'. Whatever stops a system from serving comes first.
 * @param {Problem[]} problems
 * @param {HealthProblem[]} [health]
 * @param {Alerts} [alerts]
 * @returns {Entry[]}
 */
export function entriesOf(problems, health = [], alerts) {
  const own = problems.map((problem) => ({ ...entryOf(problem), consequences: /** @type {Entry[]} */ ([]) }));
  const entries = [...own];
  for (const judged of health) {
    // The two answers come at different moments, so a cause may be missing. Its consequences then stand alone.
    const place = own[problems.findIndex((problem) => isSame(problem, judged))]?.consequences ?? entries;
    place.push(...(judged.instance ? [judged] : (judged.consequences ?? [])).map(systemEntry));
  }
  if (alerts) entries.push(...alertEntries(alerts, entries.length > 0));
  const urgency = (/** @type {Entry} */ entry) =>
    Math.max(worstGravity(withConsequences(entry)), gravity({ state: "down" }));
  return entries.sort((a, b) => urgency(b) - urgency(a));
}

/** @param {Entry} entry @returns {import("../lib/dom.js").Children} */
const row = ({ state, title, href: link, reason, since, consequences }) =>
  html`<li>
    <${State} state=${state} />
    <div><a href=${link}>${title}</a> <span class="muted">${reason}</span></div>
    <${Since} time=${since} />
    ${consequences.length > 0 && html`<ul class="consequences" aria-label="Consequences">${consequences.map(row)}</ul>`}
  </li>`;

/** @param {{entries: Entry[]}} props */
export function Problems({ entries }) {
  const [unfolded, setUnfolded] = useState(false);
  if (entries.length === 0) return null;
  const more = entries.length - foldedEntries;
  return html`<ul class="problems card flush" aria-label="Problems">
    ${(unfolded || more < 2 ? entries : entries.slice(0, foldedEntries)).map(row)}
    ${
      more > 1 &&
      html`<li>
      <button type="button" class="link" onClick=${() => setUnfolded(!unfolded)}>
        ${unfolded ? "Show fewer" : `${formatCount(more)} more`}
      </button>
    </li>`
    }
  </ul>`;
}
