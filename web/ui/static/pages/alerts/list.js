// Alerts as rows, one for each cause, that open to say more.
import { Icon } from "../../components/icon.js";
import { Since, State } from "../../components/state.js";
import { GraphCard } from "../../graphs/graph-card.js";
import { currentTime } from "../../lib/clock.js";
import { html, useState } from "../../lib/dom.js";
import { formatCount, formatDuration, formatSpan, formatTime } from "../../lib/format.js";
import { spanParams } from "../../lib/range.js";
import { href } from "../../lib/router.js";
import { foldHosts, standingOf, summaryOf } from "./model.js";
import { SilenceDialog } from "./silence-dialog.js";

/** @import { Alert, Group } from "./model.js" */

const mostMembers = 12;
const mostRows = 200;
/** Shown on either side of an alert, in seconds. */
const context = 1800;

/** @type {Record<string, string | undefined>} */
const endings = {
  superseded: "It gave way to another bad state.",
  host_gone: "It was not seen to recover: what it was about has been retired.",
  series_gone: "It was not seen to recover: the host no longer reports that metric.",
  rule_removed: "It was not seen to recover: its rule was removed or turned off.",
};

/** @param {Alert} alert */
const surroundings = ({ since, ended = Infinity }) => ({
  start: since - context,
  end: Math.min(ended + context, currentTime()),
});

/**
 * The page that best explains an alert.
 * @param {Alert} alert
 */
export function alertHref(alert) {
  const { labels, cause, since, state } = alert;
  const { start, end } = surroundings(alert);
  const then = state === "resolved" && spanParams(start, end);
  if (cause.kind === "verdict") return href({ page: "health", c: labels.cluster, at: since, ...then });
  if (cause.kind === "gmetad") return href({ page: "status" });
  if (labels.host && labels.cluster) return href({ c: labels.cluster, h: labels.host, m: cause.metric, ...then });
  return href({ page: "alerts", show: "rules", rule: labels.alertname, ...then });
}

/** @param {{alerts: Alert[]}} props */
function Members({ alerts }) {
  return html`<ul class="alert-members">
    ${alerts
      .slice(0, mostMembers)
      .map(
        (alert) =>
          html`<li><a href=${alertHref(alert)}>${summaryOf(alert)}</a> <span class="muted">${alert.annotations.description}</span></li>`,
      )}
    ${alerts.length > mostMembers && html`<li class="muted">and ${formatCount(alerts.length - mostMembers)} more</li>`}
  </ul>`;
}

/** @param {{group: Group, causes: Map<string, Alert>}} props */
function Details({ group: { alerts, cluster, hosts }, causes }) {
  const [first] = alerts;
  const { labels, cause } = first;
  const [range] = useState(() => ({
    ...surroundings(first),
    live: false,
    past: true,
    preset: "",
    key: `${first.id} ${currentTime()}`,
  }));
  const before = new Map(alerts.flatMap((alert) => alert.before ?? []).map((change) => [change.text, change]));
  const changes = [...before.values()].sort((a, b) => b.time - a.time).slice(0, 5);
  const muter = causes.get(first.muted_by ?? "");
  const facts = {
    Hosts: hosts.length > 1 && html`<code>${foldHosts(hosts)}</code>`,
    [alerts.length > 1 ? "Alerts" : "Alert"]: html`<${Members} alerts=${alerts} />`,
    "Follows from": muter && html`<a href=${alertHref(muter)}>${summaryOf(muter)}</a>`,
    "Just before":
      changes.length > 0 &&
      html`<ul>${changes.map(({ time, text }) => html`<li><time class="muted">${formatTime(time)}</time> ${text}</li>`)}</ul>`,
    "Look at": first.annotations.advice,
    Ending: [...new Set(alerts.flatMap(({ ending = "" }) => endings[ending] ?? []))].join(" "),
    Rule: html`<a href=${href({ page: "alerts", show: "rules", rule: labels.alertname })}>${labels.alertname}</a>`,
  };
  return html`<div class="alert-details">
    <dl>${Object.entries(facts).map(([name, fact]) => (fact ? html`<dt>${name}</dt><dd>${fact}</dd>` : null))}</dl>
    ${
      cause.metric &&
      labels.host &&
      html`<${GraphCard} params=${{ c: cluster, h: labels.host, m: cause.metric }} subtitle=${true} range=${range} height=${110} href=${alertHref(first)} />`
    }
  </div>`;
}

/** @param {Group} group */
function noteOf({ alerts, ended }) {
  if (alerts[0].state === "resolved") return "";
  if (ended) return "Clearing";
  return alerts.every(({ unseen }) => unseen) ? "Out of sight" : "";
}

/** @param {{group: Group, causes: Map<string, Alert>, past: boolean}} props */
function Row({ group, causes, past }) {
  const [open, setOpen] = useState(false);
  const [silencing, setSilencing] = useState(false);
  const { alerts, hosts, title, severity, cluster, since, ended } = group;
  const [first] = alerts;
  const standing = standingOf(first);
  const detail = hosts.length > 1 ? foldHosts(hosts) : first.annotations.description;
  const note = noteOf(group);
  const { alertname = "", instance, part } = first.labels;
  const labels = first.cause.kind === "rule" ? { alertname } : { alertname, instance, part };
  return html`<li>
    <${State} state=${past || standing === "firing" ? severity : standing} />
    <div class="alert-text">
      <button type="button" aria-expanded=${open} onClick=${() => setOpen(!open)}><${Icon} name=${open ? "down" : "right"} /><b>${title}</b></button>
      ${cluster && html`<a class="tag" href=${href({ c: cluster })}>${cluster}</a>`} ${note && html`<span class="tag unknown">${note}</span>`}
      ${!open && html`<span class="muted truncate">${detail}</span>`}
    </div>
    ${
      past && ended
        ? html`<span class="since">${formatSpan(since, ended)} · <b>${formatDuration(ended - since)}</b></span>`
        : html`<${Since} time=${since} />`
    }
    ${!past && standing !== "silenced" && html`<button type="button" class="link" aria-label="Silence ${title}" onClick=${() => setSilencing(true)}>Silence</button>`}
    ${open && html`<${Details} group=${group} causes=${causes} />`}
    ${silencing && html`<${SilenceDialog} cluster=${cluster} hosts=${foldHosts(hosts)} labels=${labels} onClose=${() => setSilencing(false)} />`}
  </li>`;
}

/**
 * @param {{groups: Group[], label: string, all?: Alert[], past?: boolean}} props all: those that may have muted one
 */
export function AlertList({ groups, label, all = [], past = false }) {
  const [limit, setLimit] = useState(mostRows);
  const causes = new Map(all.map((alert) => [alert.id, alert]));
  return html`<ul class="alert-list card flush ${past ? "past" : ""}" aria-label=${label}>
    ${groups.slice(0, limit).map((group) => html`<${Row} key=${group.key} group=${group} causes=${causes} past=${past} />`)}
    ${groups.length > limit && html`<li><button type="button" class="link" onClick=${() => setLimit(Infinity)}>${formatCount(groups.length - limit)} more</button></li>`}
  </ul>`;
}
