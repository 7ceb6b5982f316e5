// The answers about alerts, and how alerts of one cause are brought together.
import { byName } from "../../lib/pattern.js";

/**
 * @typedef {{id: string, labels: Record<string, string | undefined>, annotations: Record<string, string | undefined>,
 *   state: "pending" | "firing" | "resolved", since: number, fired?: number, ended?: number, ending?: string,
 *   cause: {kind: string, expr?: string, metric?: string}, before?: {time: number, text: string}[], unseen?: number,
 *   silenced_by?: string[], muted_by?: string}} Alert
 * @typedef {{counts: Record<"firing" | "pending" | "silenced" | "muted", number>, total: number, alerts: Alert[]}} Alerts
 * @typedef {{id: string, cluster?: string, hosts?: string, labels?: Record<string, string>, start: number, end: number,
 *   why: string, by?: string}} Silence
 * @typedef {{silence: string, cluster?: string, hosts?: string[], start: number, end: number, why: string}} Maintenance
 * @typedef {{name?: string, cluster?: string, host?: string, metric: string, op: string, value: number, for: number,
 *   severity?: string, revision?: number}} Threshold
 * @typedef {{name: string, group: string, origin: string, file?: string, record?: boolean, expr: string, for: number,
 *   labels?: Record<string, string>, annotations?: Record<string, string>, off?: boolean, error?: string,
 *   firing: number, pending: number, threshold?: Threshold}} Rule
 */

/**
 * @typedef {object} Group
 * @property {string} key
 * @property {Alert[]} alerts by host
 * @property {string[]} hosts
 * @property {string} title
 * @property {string} severity
 * @property {string} cluster
 * @property {number} since
 * @property {number | undefined} ended once all have
 */

/** Alerts that begin further apart than this, in seconds, are told as separate outages. */
const sameOutage = 300;
const severities = ["info", "warning", "critical"];

/**
 * One of the three severities that gmetad tells people by, whatever a rule calls it.
 * @param {string} [severity]
 */
export function severityOf(severity = "") {
  if (/^(critical|page|error|fatal|emergency)$/i.test(severity)) return "critical";
  return /^(info|none)$/i.test(severity) ? "info" : "warning";
}

/** @param {Alert} alert */
export function standingOf({ state, silenced_by: silences, muted_by: cause }) {
  if (state !== "firing") return state;
  return silences?.length ? "silenced" : cause ? "muted" : "firing";
}

/** @param {Alert} alert */
export function summaryOf({ labels: { alertname = "", host = "" }, annotations }) {
  const summary = annotations?.summary || alertname;
  return summary.includes(host) ? summary : `${summary} on ${host}`;
}

/**
 * "GanglionFilesystemFull" as "Filesystem full". A name that someone has written as words stays as it is.
 * @param {string} name
 */
export function nameInWords(name) {
  if (!/^[A-Z][A-Za-z0-9]*$/.test(name)) return name;
  const words = name.replace(/^Ganglion(?=[A-Z])/, "").match(/InfiniBand|[A-Z]+(?![a-z])\d*|[A-Z][a-z0-9]*/g) ?? [name];
  return words.map((word, i) => (i > 0 && /^[A-Z][a-z0-9]+$/.test(word) ? word.toLowerCase() : word)).join(" ");
}

/**
 * Writes names as a host list: "gpu3,n[01-16,20]".
 * @param {string[]} names
 */
export function foldHosts(names) {
  const parsed = [...new Set(names)].sort(byName).map((name) => {
    const [, prefix = name, digits = "", suffix = ""] = /^([^.]*?)(\d{1,15})([^.\d]*(?:\.\D.*)?)$/.exec(name) ?? [];
    return { name, prefix, digits, suffix };
  });
  const families = Map.groupBy(parsed, ({ prefix, digits, suffix }) => JSON.stringify([prefix, !digits, suffix]));
  const lists = [...families.values()].map((family) => {
    if (family.length === 1) return family[0].name;
    /** @type {string[][]} */
    const runs = [];
    for (const { digits } of family) {
      const run = runs.at(-1);
      if (run && digits === String(Number(run[1]) + 1).padStart(run[0].length, "0")) run[1] = digits;
      else runs.push([digits, digits]);
    }
    const ranges = runs.map(([first, last]) => (first === last ? first : `${first}-${last}`));
    return `${family[0].prefix}[${ranges.join(",")}]${family[0].suffix}`;
  });
  return lists.join(",");
}

/** @param {Alert[]} members @returns {Group} */
function groupOf(members) {
  const alerts = members.toSorted((a, b) => byName(a.labels.host ?? "", b.labels.host ?? ""));
  const [first] = alerts;
  const hosts = [...new Set(alerts.flatMap(({ labels }) => labels.host ?? []))];
  const more = alerts.length > 1 ? `, and ${alerts.length - 1} more like it` : "";
  const name = nameInWords(first.labels.alertname ?? "");
  const many = first.cause.kind === "host" ? name.replace("Host", "hosts") : `hosts: ${name}`;
  return {
    key: `${members[0].id} ${members[0].since}`,
    alerts,
    hosts,
    title: hosts.length > 1 ? `${hosts.length} ${many}` : summaryOf(first) + more,
    severity: severityOf(first.labels.severity),
    cluster: first.labels.cluster ?? "",
    since: members[0].since,
    ended: alerts.every(({ ended }) => ended) ? Math.max(...alerts.map(({ ended = 0 }) => ended)) : undefined,
  };
}

/**
 * Brings together the alerts of one kind and place, the worst and then the newest first.
 * @param {Alert[]} alerts
 * @param {{outages?: boolean}} [options] outages: only those that began together, the newest first
 * @returns {Group[]}
 */
export function groupAlerts(alerts, { outages = false } = {}) {
  const kinds = Map.groupBy(
    alerts.toSorted((a, b) => a.since - b.since),
    ({ labels: { alertname, cluster, severity, instance, state, part }, cause }) =>
      JSON.stringify([alertname, cluster, severity, cause.kind === "rule" || [instance, state, part]]),
  );
  /** @type {Alert[][]} */
  const parts = [];
  for (const kind of kinds.values()) {
    kind.forEach((alert, i) => {
      const last = parts[parts.length - 1];
      if (i > 0 && (!outages || alert.since - last[0].since <= sameOutage)) last.push(alert);
      else parts.push([alert]);
    });
  }
  const rank = (/** @type {Group} */ { severity }) => (outages ? 0 : severities.indexOf(severity));
  return parts.map(groupOf).sort((a, b) => rank(b) - rank(a) || b.since - a.since);
}

/**
 * Blanks out strings and whatever is in brackets, and keeps every position.
 * @param {string} text
 */
function topLevel(text) {
  const blank = (/** @type {string} */ part) => "_".repeat(part.length);
  let bare = text.replace(/"(\\.|[^"\\])*"|'(\\.|[^'\\])*'|`[^`]*`/g, blank);
  for (let before = ""; before !== bare;) [before, bare] = [bare, bare.replace(/\([^()]*\)|\{[^{}]*\}/g, blank)];
  return bare;
}

/** @typedef {{watched: string, limit?: number, below?: boolean}} Condition */

/**
 * Splits "x > 0.9" into what is watched and its limit, as the whole has no values until it fires. Of a compound
 * condition it takes the first part, and any alternative with the same limit.
 * @param {string} expr
 * @returns {Condition}
 */
export function splitCondition(expr) {
  const text = expr.trim();
  const bare = topLevel(text);
  if (bare.includes("#")) return { watched: text };
  if (/^\(.*\)$/s.test(text) && /^_+$/.test(bare)) return splitCondition(text.slice(1, -1));
  const joint = /\sor\s/i.exec(bare) ?? /\s(and|unless)\s/i.exec(bare);
  if (joint) {
    const first = splitCondition(text.slice(0, joint.index));
    if (first.limit === undefined) return { watched: text };
    const rest = text.slice(joint.index + joint[0].length);
    const other = joint[1] || /^\s*(on|ignoring)\b/i.test(rest) ? null : splitCondition(rest);
    const alike = other?.limit === first.limit && other.below === first.below;
    return alike ? { ...first, watched: `${first.watched} or ${other.watched}` } : first;
  }
  const [, left, op, number] = /^([^<>=]*[^<>=!\s])\s*([<>]=?|==)\s*(-?[\d.]+(?:e[+-]?\d+)?)$/.exec(bare) ?? [];
  if (!left) return { watched: text };
  const limit = Number(number);
  return { watched: text.slice(0, left.length), limit, below: op[0] === "<" || (op === "==" && limit === 0) };
}

/**
 * Makes a function that finds the maintenance that a host is in.
 * @param {Maintenance[]} windows
 * @param {string} cluster
 * @returns {(host: string) => Maintenance[]}
 */
export function maintenanceIn(windows, cluster) {
  const own = windows
    .filter((window) => !window.cluster || window.cluster.toLowerCase() === cluster.toLowerCase())
    .map((window) => ({ window, hosts: window.hosts && new Set(window.hosts.map((name) => name.toLowerCase())) }));
  return (host) => {
    const name = host.toLowerCase();
    return own.flatMap(({ window, hosts }) =>
      !hosts || hosts.has(name) || hosts.has(name.split(".")[0]) ? window : [],
    );
  };
}
