import { extentOf, latestOf } from "../../chart/layers.js";
import { Swatch } from "../../chart/legend.js";
import { html, useMemo } from "../../lib/dom.js";
import { formatCount, formatValue } from "../../lib/format.js";
import { href } from "../../lib/router.js";

/** @import { Graph } from "../../lib/types.js" */

const mostRows = 100;

/** @param {Graph} graph */
function rowsOf({ series, step }) {
  return series
    .map((one) => {
      const known = one.values.filter((value) => value !== null);
      const mean = known.length ? known.reduce((sum, value) => sum + value) / known.length : null;
      const { low, high } = extentOf([known]);
      return { series: one, mean, figures: [latestOf(one.values, step), low, mean, high] };
    })
    .sort((a, b) => (b.mean ?? -Number.MAX_VALUE) - (a.mean ?? -Number.MAX_VALUE));
}

/**
 * A graph's series in figures, highest mean first.
 * @param {{graph: Graph}} props
 */
export function SeriesTable({ graph }) {
  const rows = useMemo(() => rowsOf(graph), [graph]);
  if (rows.length === 0) return null;
  return html`<div class="card flush scroll-x" role="region" aria-label="Series" tabindex="0">
    <table class="table series-table">
      <thead>
        <tr>
          <th>Series${rows.length > mostRows && `: the highest ${mostRows} of ${formatCount(rows.length)}`}</th>
          ${["Last", "Min", "Mean", "Max"].map((label) => html`<th class="number">${label}</th>`)}
        </tr>
      </thead>
      <tbody>
        ${rows.slice(0, mostRows).map(({ series: { label, cluster, host, metric, ...look }, figures }) => {
          const swatch = {
            color: `light-dark(${look.color}, ${look.color_dark})`,
            type: look.style,
            dashed: look.previous,
          };
          return html`<tr>
            <th scope="row">
              <span class="readout">
                <${Swatch} series=${swatch} />${host ? html`<a href=${href({ c: cluster, h: host, m: metric })}>${label}</a>` : label}
              </span>
            </th>
            ${figures.map((value) => html`<td class="number">${formatValue(value, graph.units)}</td>`)}
          </tr>`;
        })}
      </tbody>
    </table>
  </div>`;
}
