// The health page: what went wrong, where and when, and the grid as it was at any moment.
import { Empty, Loaded, Notice } from "../../components/feedback.js";
import { IconButton } from "../../components/icon.js";
import { Page, Section } from "../../components/page.js";
import { State } from "../../components/state.js";
import { useNow } from "../../lib/clock.js";
import { html, useMemo, useRef } from "../../lib/dom.js";
import { formatCount, formatTime, plural } from "../../lib/format.js";
import { href, setQuery, useQuery } from "../../lib/router.js";
import { useApi, useHistory } from "../../lib/use-api.js";
import { Incidents } from "./incidents.js";
import { runs } from "./model.js";
import { Moment } from "./moment.js";
import { HealthProblems } from "./problems.js";
import { Timeline } from "./timeline.js";
import { usePromptRange } from "./use-prompt-range.js";

/** @import { Incident, Lanes, Report } from "./model.js" */

/** Spans shorter than a couple of pixels on a wide screen may be merged. */
const points = 700;
/** How far past the last refresh a moment may lie. */
const slackSeconds = 60;

export default function HealthPage() {
  const query = useQuery();
  const cluster = query.get("c");
  const now = useNow();
  const asked = query.get("at");
  const at = asked && /^[1-9]\d*$/.test(asked) && Number(asked) <= now + slackSeconds ? Number(asked) : null;
  const report = useApi("health", { c: cluster, at }, { keep: true });
  const range = usePromptRange();
  const lanes = useHistory("health/lanes", { c: cluster, points }, { range });
  const incidents = useHistory("health/incidents", { c: cluster }, { range });
  const alerts = useHistory("alerts/history", { c: cluster }, { range }).data?.alerts;
  const windows = useHistory("maintenance", { c: cluster }, { range }).data?.windows;
  const overlay = useMemo(() => ({ alerts: alerts ?? [], windows: windows ?? [] }), [alerts, windows]);
  const firing = useApi(at === null ? "alerts" : null, { c: cluster, limit: 1 }).data?.counts.firing;
  const details = useRef(/** @type {HTMLElement | null} */ (null));
  const when = at === null ? "now" : `at ${formatTime(at, { seconds: true })}`;
  const stepper = html`<${Stepper} lanes=${lanes.data} at=${at} />`;

  return html`<${Page} title=${cluster ?? "Health"} trail=${cluster ? [{ label: "Health", href: href({ page: "health", at }) }] : []}>
    ${asked && at === null && html`<${Notice}>The address names no past moment: <code>at</code> takes Unix seconds. Showing the present instead.<//>`}
    <div class="health">
      <section class="card health-now" aria-label="Problems">
        <header>
          <h2>Problems ${when}</h2>
          ${firing > 0 && html`<a class="tools" href=${href({ page: "alerts", c: cluster })}>${plural(firing, "alert")} firing</a>`}
          ${at !== null && html`<button type="button" class="link tools" onClick=${() => details.current?.scrollIntoView({ behavior: "smooth" })}>See the grid then</button>`}
        </header>
        <div class="health-scroll" role="group" aria-label="Problems ${when}" tabindex="0">
          <${Loaded} result=${report} what="the verdicts">${(/** @type {Report} */ data) => html`<${Problems} report=${data} past=${at !== null} />`}<//>
        </div>
      </section>
      <section class="card health-timeline" aria-label="Timeline">
        <header>
          <h2>Timeline</h2>
          <p class="muted hint">Click a moment to see the grid as it was. Drag to zoom.</p>
          ${stepper}
        </header>
        <${Loaded} result=${lanes} what="the timeline">
          ${(/** @type {Lanes} */ data) => (data.lanes.length > 0 ? html`<${Timeline} data=${data} overlay=${overlay} at=${at} />` : html`<${NoHistory} data=${data} cluster=${cluster} />`)}
        <//>
      </section>
      <section class="card health-incidents" aria-label="Incidents">
        <header><h2>Incidents</h2></header>
        <div class="health-scroll">
          <${Loaded} result=${incidents} what="the incidents">
            ${(/** @type {{incidents: Incident[], omitted: number}} */ data) =>
              data.incidents.length > 0
                ? html`<${Incidents} ...${data} at=${at} />`
                : html`<${Empty} title="No incidents">Nothing is recorded as going wrong in this range.<//>`}
          <//>
        </div>
      </section>
    </div>
    <div ref=${details} class="health-details">
      <${Section} title="The grid ${when}" tools=${stepper}>
        ${report.data && html`<${Moment} report=${report.data} past=${at !== null} />`}
      <//>
    </div>
  <//>`;
}

/** @param {{report: Report, past: boolean}} props */
function Problems({ report, past }) {
  const verdicts = [...report.nodes, ...report.partitions, ...report.raft];
  const count = verdicts.length;
  if (count === 0) return html`<p><${State} state="unknown">Nothing ${past ? "was" : "is"} being watched.<//></p>`;
  if (report.problems.length > 0)
    return html`<${HealthProblems} report=${report} until=${past ? report.time : undefined} />`;
  if (verdicts.some(({ state }) => state !== "ok"))
    return html`<p><${State} state="unknown">None yet. A system is still starting.<//></p>`;
  return html`<p><${State} state="ok">None. ${count === 1 ? "The one verdict is" : `All ${formatCount(count)} verdicts are`} OK.<//></p>`;
}

/** @param {{data: Lanes, cluster: string | null}} props */
function NoHistory({ data: { first, last, from, to }, cluster }) {
  if (last === 0) return html`<${Empty} title="No history yet">It begins with gmetad's first poll.<//>`;
  return html`<${Empty} title="Nothing is recorded in this range">
    ${cluster && first < to && last > from ? `No cluster was called “${cluster}”.` : `History begins ${formatTime(first)}.`}
  <//>`;
}

/**
 * Steps from one change to the next, which reaches moments too short to click.
 * @param {{lanes?: Lanes, at: number | null}} props
 */
function Stepper({ lanes, at }) {
  const changes = (lanes?.lanes ?? []).flatMap(({ spans }) =>
    runs(spans, ({ state, reason, leader }) => `${state} ${reason} ${leader}`).map(({ start }) => start),
  );
  const earlier = changes.reduce((best, time) => (time < (at ?? Infinity) ? Math.max(best, time) : best), -Infinity);
  const later = changes.reduce((best, time) => (time > (at ?? Infinity) ? Math.min(best, time) : best), Infinity);
  return html`<div class="tools stepper">
    <${IconButton} icon="left" label="Previous change" disabled=${earlier === -Infinity} onClick=${() => setQuery({ at: earlier })} />
    <${IconButton} icon="right" label="Next change" disabled=${at === null} onClick=${() => setQuery({ at: later === Infinity ? null : later })} />
    <button type="button" class="button ${at === null ? "quiet" : "accent"}" disabled=${at === null} onClick=${() => setQuery({ at: null })}>Back to now</button>
  </div>`;
}
