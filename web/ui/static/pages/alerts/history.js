// What has fired in the page's range: at a glance, and as a list.
import { TimeAxis } from "../../chart/time-axis.js";
import { TimeSurface } from "../../chart/time-surface.js";
import { Empty, Loaded, Notice } from "../../components/feedback.js";
import { Section } from "../../components/page.js";
import { State, toneOf } from "../../components/state.js";
import { useRange } from "../../lib/clock.js";
import { html } from "../../lib/dom.js";
import { formatTime, plural } from "../../lib/format.js";
import { useHistory } from "../../lib/use-api.js";
import { AlertList } from "./list.js";
import { groupAlerts, nameInWords } from "./model.js";

/** @import { Alert, Group } from "./model.js" */

const mostLanes = 16;
const mostNamed = 6;
/** How near to a bar, as a share of the range, the pointer must be. */
const reach = 0.005;

/** @param {{groups: Group[]}} props */
function Overview({ groups }) {
  const { start, end } = useRange();
  const share = (/** @type {number} */ time) => Math.min(Math.max((time - start) / (end - start), 0), 1);
  const lanes = [...Map.groupBy(groups, ({ alerts }) => nameInWords(alerts[0].labels.alertname ?? ""))];

  /** @param {Group} group */
  const bar = ({ severity, since, ended = end }) =>
    html`<i class=${toneOf(severity)} style=${{ left: `${share(since) * 100}%`, width: `${(share(ended) - share(since)) * 100}%` }}></i>`;

  /** @param {{time: number}} point */
  function tooltip({ time }) {
    const slack = (end - start) * reach;
    const then = groups.filter(({ since, ended = end }) => since - slack <= time && time <= ended + slack);
    return html`<b>${formatTime(time)}</b>
      ${then.slice(0, mostNamed).map(({ severity, title }) => html`<p><${State} state=${severity}>${""}<//> ${title}</p>`)}
      ${then.length > mostNamed && html`<p class="muted">and ${then.length - mostNamed} more</p>`}
      ${then.length === 0 && html`<p class="muted">No alert</p>`}`;
  }

  return html`<div class="card alert-lanes">
    <div class="alert-lanes-body">
      ${lanes.slice(0, mostLanes).map(([name, own]) => html`<span class="truncate" title=${name}>${name}</span><div>${own.map(bar)}</div>`)}
      <div class="alert-lanes-surface"><${TimeSurface} label="Alerts over time. The list below says the same in words." tooltip=${tooltip} /></div>
    </div>
    <div class="alert-lanes-axis"><${TimeAxis} /></div>
    ${lanes.length > mostLanes && html`<p class="muted">The list has ${plural(lanes.length - mostLanes, "more kind")}.</p>`}
  </div>`;
}

/** @param {{alerts: Alert[], truncated: boolean}} answer */
function history({ alerts, truncated }) {
  if (alerts.length === 0)
    return html`<${Empty} title="No alert fired in this range">Choose a longer range to look further back.<//>`;
  const groups = groupAlerts(alerts, { outages: true });
  return html`${truncated && html`<${Notice}>Only the newest ${plural(alerts.length, "alert")} are shown. Choose a shorter range to see the others.<//>`}
    <${Overview} groups=${groups} />
    <${Section} title="Newest first" note=${plural(alerts.length, "alert")}><${AlertList} label="History" groups=${groups} past /><//>`;
}

/** @param {{cluster?: string}} props */
export function History({ cluster }) {
  return html`<${Loaded} result=${useHistory("alerts/history", { c: cluster })} what="the history">${history}<//>`;
}
