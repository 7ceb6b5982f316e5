// What changed? The series that moved most in the page's range, against the time before it.
import { extentOf } from "../../chart/layers.js";
import { Spark } from "../../chart/spark.js";
import { TimeAxis } from "../../chart/time-axis.js";
import { Segmented } from "../../components/controls.js";
import { Empty, Loaded, Notice } from "../../components/feedback.js";
import { Page, Section } from "../../components/page.js";
import { foldEvents } from "../../graphs/events.js";
import { useEvents } from "../../graphs/use-events.js";
import { useRange } from "../../lib/clock.js";
import { html } from "../../lib/dom.js";
import { formatCount, formatDuration, formatSpan, formatTime, formatValue, plural } from "../../lib/format.js";
import { displayName } from "../../lib/labels.js";
import { spanParams } from "../../lib/range.js";
import { href, navigate, setQuery, useQuery } from "../../lib/router.js";
import { useHistory } from "../../lib/use-api.js";
import { useWidth } from "../../lib/use-layout.js";
import { foldChanges } from "./fold.js";

/** @import { Change, Changes } from "../../lib/types.js" */

const namedEvents = 5;
const mostRows = 30;

/** @type {Record<string, string | undefined>} */
const verbs = { rose: "↑ Rose", fell: "↓ Fell", spiked: "↑ Spiked", dipped: "↓ Dipped" };

/** @param {{change: Change & {alike: number}, clusterLink: string}} props */
function Movement({ change: { kind, before, during, units, other_metrics: metrics, lead_up, alike }, clusterLink }) {
  const [from, to] = [before, during].map((value) => formatValue(value, units));
  const others = metrics > 0 && ` with ${plural(metrics, "other metric")}`;
  return html`<span>
      ${
        verbs[kind]
          ? html`<b>${verbs[kind]}</b> from ${from} to <b>${to}</b>${lead_up && ", then stopped"}`
          : html`<b>${kind === "stopped" ? "Stopped" : "Started"} reporting</b>${others}`
      }
    </span>
    ${alike > 0 && html`<span class="muted"><a href=${clusterLink}>Likewise on ${plural(alike, "more host")}</a></span>`}`;
}

/** The events in the range, which are often the cause. @param {{scope: import("../../lib/query.js").Params}} props */
function Meanwhile({ scope }) {
  const { start } = useRange();
  const events = foldEvents(useEvents(scope).filter((event) => event.start >= start));
  if (events.length === 0) return null;
  return html`<ul class="card change-events" aria-label="Events in this range">
    ${events.slice(0, namedEvents).map((event) => html`<li><span class="muted">${formatTime(event.start)}</span><b>${event.summary}</b></li>`)}
    ${events.length > namedEvents && html`<li><a href=${href({ page: "events", ...scope })}>All ${plural(events.length, "event")}</a></li>`}
  </ul>`;
}

/** @param {{answer: Changes}} props */
function Ranking({ answer }) {
  const [ref, width] = useWidth();
  const { from, to, baseline_from: start, changes } = answer;
  const range = { start, end: to };
  const during = { left: `${((from - start) / (to - start)) * 100}%` };
  return html`<ol class="card flush changes">
    <li aria-hidden="true" class="change-head"><div ref=${ref} class="change-graph"><${TimeAxis} range=${range} /></div></li>
    ${foldChanges(changes)
      .slice(0, mostRows)
      .map((change) => {
        const { cluster: c, host: h, metric: m, values, units } = change;
        const link = href({ c, h, m, ...spanParams(start, to) });
        const { low, high } = extentOf([values]);
        return html`<li key=${JSON.stringify([c, h, m, change.kind])}>
        <div>
          <a class="truncate" href=${link} title="${h} ${displayName(m)}"><b>${h}</b> ${displayName(m)}</a>
          <span class="muted truncate">${c}${change.title !== m && change.title && ` · ${change.title}`}</span>
        </div>
        <div><${Movement} change=${change} clusterLink=${href({ c, m, ...spanParams(start, to) })} /></div>
        <div class="change-graph">
          <${Spark}
            rows=${{ ...answer, units }}
            values=${values}
            axis=${{ min: Math.min(0, low), max: high > 0 ? high : 1 }}
            width=${width}
            height=${38}
            range=${range}
            label="${m} of ${h}, before and during"
            onPick=${() => navigate(link)}
          >
            <i style=${during}></i>
          <//>
        </div>
      </li>`;
      })}
  </ol>`;
}

export default function ChangesPage() {
  const query = useQuery();
  const [c, h] = [query.get("c"), query.get("h")];
  const scopes = [
    ...(h ? [{ value: "host", label: h, params: { c, h } }] : []),
    ...(c ? [{ value: "cluster", label: c, params: { c } }] : []),
    { value: "grid", label: "Whole grid", params: {} },
  ];
  const hreg = query.getAll("hreg");
  const scope = scopes.find(({ value }) => value === query.get("scope")) ?? scopes[0];
  const result = useHistory("changes", { ...scope.params, m: query.getAll("m"), hreg, limit: 200 });
  const answer = /** @type {Changes | undefined} */ (result.data);
  const trail = scopes
    .toReversed()
    .map(({ value, label, params }) => ({ label: value === "grid" ? "Grid" : label, href: href(params) }));
  const tools = html`<${Segmented} label="Look in" options=${scopes} value=${scope.value} onChange=${(/** @type {string} */ value) => setQuery({ scope: value })} />`;

  /** @param {Changes} loaded */
  function ranking(loaded) {
    const { examined, total, changes } = loaded;
    const read =
      examined < total
        ? `Read ${formatCount(examined)} of ${formatCount(total)} series: the metrics whose cluster totals moved most. A narrower scope reads more of its own.`
        : `Read all ${plural(total, "series", "series")}.`;
    if (changes.length === 0)
      return html`<${Empty} title="Nothing stands out">${read} Try a tighter range around what you saw, or a wider scope.<//>`;
    return html`<${Ranking} answer=${loaded} /><p class="muted">${read}</p>`;
  }

  return html`<${Page} title="What changed?" trail=${trail}>
    <${Section}
      title=${answer ? formatSpan(answer.from, answer.to) : "Largest first"}
      note=${answer && `against the ${formatDuration(answer.from - answer.baseline_from)} before it, ${hreg.length ? `hosts matching ${hreg.join("|")}` : "largest change"} first`}
      tools=${scopes.length > 1 && tools}
    >
      ${answer?.fault && html`<${Notice}>${plural(answer.unreadable ?? 0, "series", "series")} could not be examined: ${answer.fault}<//>`}
      <${Meanwhile} scope=${scope.params} />
      <${Loaded} result=${result.loading ? { ...result, data: undefined } : result} what="the ranking">${ranking}<//>
    <//>
  <//>`;
}
