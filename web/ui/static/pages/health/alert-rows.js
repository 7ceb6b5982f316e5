// The timeline's rows for rules' alerts and for maintenance.
import { href } from "../../lib/router.js";
import { foldHosts, groupAlerts, maintenanceIn, nameInWords } from "../alerts/model.js";
import { worstOf } from "./model.js";
import { paintRule, paintStates } from "./paint.js";

/** @import { Alert, Maintenance } from "../alerts/model.js" */
/** @import { HostLane, Span } from "./model.js" */
/** @import { Row } from "./rows.js" */

/** @typedef {{alerts: Alert[], windows: Maintenance[]}} Overlay */

const mostRules = 6;

/**
 * @param {string} label
 * @param {string} cluster
 * @param {Span[]} overlapping
 * @param {{from: number, to: number}} range
 * @returns {Row[]}
 */
function rowOf(label, cluster, overlapping, { from, to }) {
  const inside = overlapping.map((span) => ({
    ...span,
    start: Math.max(span.start, from),
    end: Math.min(span.end, to),
  }));
  const spans = worstOf(inside.filter(({ start, end }) => start < end).map((span) => [span]));
  if (spans.length === 0) return [];
  /** @param {import("./paint.js").Brush} brush */
  function paint(brush) {
    paintRule(brush, [{ start: from, end: to, state: "ok" }]);
    paintStates(brush, spans, ({ reason }) => [reason]);
  }
  const link = href({ page: "alerts", show: label !== "Maintenance" && "history", c: cluster });
  return [{ level: "part", label, title: `${cluster}: ${label}`, spans, height: 20, paint, href: link }];
}

/**
 * A row for a cluster's maintenance, and one for each rule that fired there. Verdicts and dead hosts have rows already.
 * @param {string} cluster
 * @param {Overlay} overlay
 * @param {{from: number, to: number}} range
 */
export function alertRows(cluster, { alerts, windows }, range) {
  const maintenance = windows
    .filter((window) => !window.cluster || window.cluster.toLowerCase() === cluster.toLowerCase())
    .map(({ start, end, hosts, why }) => ({
      start,
      end,
      state: "maintenance",
      reason: hosts ? `${foldHosts(hosts)}: ${why}` : why,
    }));
  const own = alerts.filter(({ labels, cause }) => cause.kind === "rule" && labels.cluster === cluster);
  const rules = [
    ...Map.groupBy(groupAlerts(own, { outages: true }), (group) => nameInWords(group.alerts[0].labels.alertname ?? "")),
  ];
  const rest = rules.length > mostRules ? rules.splice(mostRules - 1) : [];
  rules.push([`${rest.length} more rules`, rest.flatMap(([, groups]) => groups)]);
  return [
    ...rowOf("Maintenance", cluster, maintenance, range),
    ...rules.flatMap(([name, groups]) => {
      const spans = groups.map(({ since, ended = Infinity, severity, title }) => ({
        start: since,
        end: ended,
        state: severity,
        reason: title,
      }));
      return rowOf(name, cluster, spans, range);
    }),
  ];
}

/**
 * A host lane's spans, in which an outage is maintenance for as long as all its hosts were in one.
 * @param {HostLane} lane
 * @param {Maintenance[]} windows
 * @returns {Span[]}
 */
export function withMaintenance({ cluster, hosts, spans }, windows) {
  const windowsOf = maintenanceIn(windows, cluster);
  const shared = hosts.map(windowsOf).reduce((a, b) => a.filter((window) => b.includes(window)), windows);
  return shared.reduce(
    (parts, { start, end, why }) =>
      parts.flatMap((span) => {
        if (span.state !== "down" || end <= span.start || span.end <= start) return span;
        const during = {
          ...span,
          start: Math.max(start, span.start),
          end: Math.min(end, span.end),
          state: "maintenance",
          reason: `Down: ${why}`,
        };
        return [{ ...span, end: during.start }, during, { ...span, start: during.end }].filter(
          (part) => part.start < part.end,
        );
      }),
    spans,
  );
}
