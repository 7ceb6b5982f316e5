import { TimeAxis } from "../../chart/time-axis.js";
import { TimeSurface } from "../../chart/time-surface.js";
import { State, toneOf } from "../../components/state.js";
import { useRange } from "../../lib/clock.js";
import { html } from "../../lib/dom.js";
import { formatDuration, formatSpan, plural } from "../../lib/format.js";
import { useHistory } from "../../lib/use-api.js";

/** @typedef {{start: number, end: number, state: string}} Span */

/** @param {Span[]} spans within the range */
function summarize(spans) {
  const outages = spans.filter(({ state }) => state === "down");
  const downFor = outages.reduce((sum, { start, end }) => sum + end - start, 0);
  if (outages.length > 0) return `Down for ${formatDuration(downFor)}, in ${plural(outages.length, "outage")}`;
  return spans.some(({ state }) => state === "up") ? "No outage seen in this range" : "Not watched in this range";
}

/**
 * When a host was up and down. Time in which gmetad could not tell is hatched.
 * @param {{scope: {c: string, h: string}}} props
 */
export function UptimeStrip({ scope }) {
  const { start, end } = useRange();
  const { data, error } = useHistory("spans", scope);
  const spans = /** @type {Span[]} */ (data?.spans ?? [])
    .map((span) => ({ ...span, start: Math.max(span.start, start), end: Math.min(span.end, end) }))
    .filter((span) => span.start < span.end && span.state !== "unknown");
  const percent = (/** @type {number} */ seconds) => `${(seconds / (end - start)) * 100}%`;

  /** @param {{time: number}} point */
  function tooltip({ time }) {
    const span = spans.find((one) => one.start <= time && time <= one.end);
    if (!span) return html`<${State} state="unknown" /><p class="muted">gmetad could not see this host then.</p>`;
    return html`<${State} state=${span.state} />
      <p>${formatSpan(span.start, span.end)} <b>${formatDuration(span.end - span.start)}</b></p>`;
  }

  const summary = data ? summarize(spans) : (error?.message ?? "");
  return html`<article class="card uptime">
    <header><h2>Up and down</h2><span class="muted">${summary}</span></header>
    <div class="uptime-strip">
      <i class="hatched"></i>
      ${spans.map(
        (span) =>
          html`<i class=${toneOf(span.state)} style=${{ left: percent(span.start - start), width: percent(span.end - span.start) }}></i>`,
      )}
      <${TimeSurface} label="Up and down. ${summary}" tooltip=${tooltip} />
    </div>
    <${TimeAxis} />
  </article>`;
}
