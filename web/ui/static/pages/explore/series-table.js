import { extentOf, latestOf, meanOf } from "../../chart/layers.js";
import { Swatch } from "../../chart/legend.js";
import { html, useMemo } from "../../lib/dom.js";
import { formatCount, formatValue } from "../../lib/format.js";
import { href, setQuery, useQuery } from "../../lib/router.js";

/** @import { Graph } from "../../lib/types.js" */

const mostRows = 100;
const columns = ["Last", "Min", "Mean", "Max"];

/**
 * @param {Graph} graph
 * @param {number} column to sort by
 */
function rowsOf({ series, step }, column) {
  return series
    .map((one) => {
      const { low, high } = extentOf([one.values, one.low ?? [], one.high ?? []]);
      const figures = [latestOf(one, step), low, meanOf(one.values), high];
      const rank = one.total ? Number.MAX_VALUE : low <= high ? figures[column] : null;
      return { series: one, figures, rank: rank ?? -Number.MAX_VALUE };
    })
    .sort((a, b) => b.rank - a.rank);
}

/**
 * A graph's series in figures, highest first.
 * @param {{graph: Graph}} props
 */
export function SeriesTable({ graph }) {
  const column = Math.max(0, columns.indexOf(useQuery().get("by") ?? ""));
  const rows = useMemo(() => rowsOf(graph, column), [graph, column]);
  if (rows.length === 0) return null;
  return html`<div class="card flush scroll-x" role="region" aria-label="Series" tabindex="0">
    <table class="table series-table">
      <thead>
        <tr>
          <th>Series${rows.length > mostRows && `: the highest ${mostRows} of ${formatCount(rows.length)}`}</th>
          ${columns.map(
            (by, i) => html`<th class="number" aria-sort=${i === column ? "descending" : undefined}>
              <button type="button" onClick=${() => setQuery({ by })}>${by}</button>
            </th>`,
          )}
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
            ${figures.map((value) => html`<td class="number">${formatValue(value, look.units ?? graph.units)}</td>`)}
          </tr>`;
        })}
      </tbody>
    </table>
  </div>`;
}
