import { selectionOf } from "../chart/selection.js";
import { changesHref } from "../chart/time-surface.js";
import { Icon } from "../components/icon.js";
import { Popover } from "../components/popover.js";
import { apiUrl } from "../lib/api.js";
import { zoneName } from "../lib/clock.js";
import { html, useState } from "../lib/dom.js";
import { href, setQuery, useQuery } from "../lib/router.js";
import { paramsOf } from "./plot.js";
import { SaveDialog } from "./save-dialog.js";
import { ThresholdDialog } from "./threshold-dialog.js";

/** @typedef {{label: string, run: () => void}} MenuAction */

/** A download in full detail is at the stored resolution, up to this many rows. */
const detailedRows = 10000;

/**
 * The metrics of a graph that a rule could watch, and where. Null if it has none.
 * @param {import("../lib/types.js").Graph} graph
 */
function watchableIn({ query, series, units }) {
  const asked = new URLSearchParams(query);
  const own = asked.get("m");
  const metrics = own ? [own] : [...new Set(series.flatMap(({ metric }) => metric || []))];
  if (metrics.length === 0) return null;
  const start = { cluster: asked.get("c") ?? undefined, host: asked.get("h") ?? undefined, units: own ? units : "" };
  return { metrics, start };
}

/**
 * What can be done with any graph. A download asks again for just what is drawn: the same rows, series and zone.
 * @param {{graph: import("../lib/types.js").Graph, id: string, points: number, actions?: MenuAction[]}} props
 */
export function GraphMenu({ graph, id, points, actions = [] }) {
  const [saving, setSaving] = useState(false);
  const [alerting, setAlerting] = useState(false);
  const watchable = watchableIn(graph);
  const { from: start, to: end } = graph;
  const query = useQuery();
  const peaks = query.get("peaks") === "1" && 1;
  /** @type {import("../lib/query.js").Params} */
  const params = { ...paramsOf(graph.query), ...selectionOf(query, id), peaks };
  const { c, h, m, hreg, expr } = paramsOf(graph.query);
  /** @param {string} format @param {string} label @param {import("../lib/query.js").Params} [more] */
  const download = (format, label, more) => {
    const address = apiUrl("graph", { ...params, start, end, points, format, tz: zoneName(), ...more });
    return html`<a href=${address} download="${`${graph.subtitle} ${graph.title}`.trim()}.${format}">Download ${label}</a>`;
  };

  return html`<${Popover} button=${html`<${Icon} name="more" />`} label="More for ${graph.title}" buttonClass="quiet square small">
      ${(/** @type {() => void} */ close) =>
        html`<div class="menu" onClick=${close}>
          <a href=${href({ page: "periods", ...params })}>Enlarge, with all periods</a>
          <a href=${href({ page: "periods", ...params, ts: 1 })}>Compare with previous period</a>
          ${
            !expr &&
            (peaks || graph.series.some(({ style }) => style !== "stack")) &&
            html`<button type="button" onClick=${() => setQuery({ peaks: !peaks && 1 })}>${peaks ? "Hide" : "Show"} peaks</button>`
          }
          ${expr && html`<a href=${href({ page: "explore", ...params })}>Open in Explore</a>`}
          <a href=${changesHref(start, end, { c, h, m, hreg })}>What changed?</a>
          <button type="button" onClick=${() => setSaving(true)}>Save to a view…</button>
          ${watchable && html`<button type="button" onClick=${() => setAlerting(true)}>Alert on this…</button>`}
          <hr />
          ${download("csv", "CSV")} ${download("csv", "CSV in full detail", { points: detailedRows })}
          ${download("json", "JSON")} ${download("png", "PNG", { width: 800, height: 300 })}
          ${actions.length > 0 && html`<hr />`}
          ${actions.map(({ label, run }) => html`<button type="button" onClick=${run}>${label}</button>`)}
        </div>`}
    <//>
    ${alerting && html`<${ThresholdDialog} ...${watchable} onClose=${() => setAlerting(false)} />`}
    ${saving && html`<${SaveDialog} query=${graph.query} title=${graph.title} onClose=${() => setSaving(false)} />`}`;
}
