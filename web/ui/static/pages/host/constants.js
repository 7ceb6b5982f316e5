import { Stopped, valueText } from "../../components/metric-value.js";
import { Section } from "../../components/page.js";
import { html } from "../../lib/dom.js";
import { formatCount } from "../../lib/format.js";
import { displayName } from "../../lib/labels.js";

/** @import { Metric } from "../../lib/types.js" */

const mostRows = 200;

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
          <dt title=${metric.title}>${displayName(metric.name)}</dt>
          <dd title=${metric.value}>${valueText(metric)} ${metric.stale && html`<${Stopped} metric=${metric} />`}</dd>
        </div>`,
      )}
    </dl>
  <//>`;
}
