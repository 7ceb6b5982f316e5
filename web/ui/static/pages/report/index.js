// Use and availability over a month, or over the page's range.
import { Select } from "../../components/controls.js";
import { Empty, Loaded } from "../../components/feedback.js";
import { Page, Section } from "../../components/page.js";
import { apiUrl } from "../../lib/api.js";
import { wallClock } from "../../lib/calendar.js";
import { currentTime, useRange, zone, zoneName } from "../../lib/clock.js";
import { html, useMemo } from "../../lib/dom.js";
import { formatDuration, formatSpan } from "../../lib/format.js";
import { setQuery, useQuery } from "../../lib/router.js";
import { monthNames } from "../../lib/time-text.js";
import { useApi } from "../../lib/use-api.js";
import { AvailabilityTable, IdleTable, IncidentTable, SystemTable, UseTable } from "./tables.js";

/** @import { Report } from "./tables.js" */

const monthsOffered = 25;
const byRange = "range";

/** This month and those before it. */
function months() {
  const today = wallClock(currentTime(), zone());
  return Array.from({ length: monthsOffered }, (_, back) => {
    const first = new Date(Date.UTC(today.getUTCFullYear(), today.getUTCMonth() - back));
    const name = `${monthNames[first.getUTCMonth()]} ${first.getUTCFullYear()}`;
    return { value: first.toISOString().slice(0, 7), label: back ? name : `${name}, so far` };
  });
}

/** @param {Report} report */
function sections(report) {
  const { clusters, systems } = report;
  if (clusters.length === 0) {
    return html`<div class="card"><${Empty} title="Nothing was watched in this time">Choose another month or range.<//></div>`;
  }
  const step = formatDuration(Math.max(...clusters.map((cluster) => cluster.step)));
  const incidents = systems.reduce((sum, { incident_count: count }) => sum + count, 0);
  const listed = systems.flatMap((system) => system.incidents).length;
  return html`<${Section} title="Use" note="Mean · 95th percentile of averages over ${step}"><${UseTable} report=${report} /><//>
    <${Section} title="Availability of hosts" note="Maintenance and time that was not watched count neither as up nor as down">
      <${AvailabilityTable} report=${report} />
    <//>
    ${systems.length > 0 && html`<${Section} title="Availability of grid systems" note="A degraded system is still serving"><${SystemTable} report=${report} /><//>`}
    ${listed > 0 && html`<${Section} title="Incidents" note=${listed < incidents && `The gravest ${listed} of ${incidents}`}><${IncidentTable} report=${report} /><//>`}
    <${Section} title="Idlest hosts" note="By mean use of CPU"><${IdleTable} report=${report} /><//>`;
}

export default function ReportPage() {
  const query = useQuery();
  const range = useRange();
  const offered = months();
  const month = query.get("month") ?? offered[0].value;
  // A report is costly, so it does not follow the clock.
  const span = useMemo(() => ({ start: range.start, end: range.end }), [query]);
  const params = { c: query.get("c"), tz: zoneName(), ...(month === byRange ? span : { month }) };
  const result = useApi("report", params, { once: true });
  const report = /** @type {Report | undefined} */ (result.data);
  const options = [{ value: byRange, label: "A range of time" }, ...offered];
  if (!options.some(({ value }) => value === month)) options.push({ value: month, label: month });

  return html`<${Page} title=${params.c ? `Report on ${params.c}` : "Report"} timed=${month === byRange}>
    <div class="report-tools">
      <${Select} label="For" options=${options} value=${month} onChange=${(/** @type {string} */ value) => setQuery({ month: value })} />
      <p class="muted">${report && formatSpan(report.from, report.to)}</p>
      <a class="button" download href=${apiUrl("report", { ...params, format: "csv" })}>Download CSV</a>
    </div>
    <${Loaded} result=${result} what="the report">${sections}<//>
  <//>`;
}
