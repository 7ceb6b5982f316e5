import { Section } from "../../components/page.js";
import { html } from "../../lib/dom.js";
import { formatCount, formatTime, formatValue } from "../../lib/format.js";

/** @import { Metric } from "../../lib/types.js" */

const mostRows = 200;
const timeNames = ["boottime", "sys_clock"];

/**
 * A constant as its sender wrote it, unless it is a time or has a unit in which it reads better.
 * @param {Metric} metric
 */
function constantText({ name, type, value = "", units = "" }) {
  const number = value.trim() ? Number(value) : NaN;
  if (type === "string" || !Number.isFinite(number)) return `${value} ${units}`;
  if (type === "timestamp" || timeNames.includes(name)) return Math.abs(number) < 1e11 ? formatTime(number) : value;
  return /^([KMG]?B|bytes|MHz)$/i.test(units) ? formatValue(number, units) : `${value} ${units}`;
}

/** @param {{metrics: Metric[]}} props */
export function Constants({ metrics }) {
  if (metrics.length === 0) return null;
  const note =
    metrics.length > mostRows &&
    `The first ${mostRows} of ${formatCount(metrics.length)}. The filter finds the others.`;
  return html`<${Section} title="Constants and text" note=${note}>
    <dl class="card constants">
      ${metrics.slice(0, mostRows).map(
        (metric) => html`<div>
          <dt title=${metric.title}>${metric.name}</dt>
          <dd title=${metric.value}>${constantText(metric)}</dd>
        </div>`,
      )}
    </dl>
  <//>`;
}
