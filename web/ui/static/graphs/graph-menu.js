import { changesHref } from "../chart/time-surface.js";
import { Icon } from "../components/icon.js";
import { Popover } from "../components/popover.js";
import { apiUrl } from "../lib/api.js";
import { zone } from "../lib/clock.js";
import { html, useState } from "../lib/dom.js";
import { href } from "../lib/router.js";
import { paramsOf } from "./plot.js";
import { SaveDialog } from "./save-dialog.js";

/** @typedef {{label: string, run: () => void}} MenuAction */

/** Exports are at the stored resolution, up to this many rows. */
const exportRows = 10000;

/**
 * What can be done with any graph.
 * @param {{graph: import("../lib/types.js").Graph, range: {start: number, end: number}, actions?: MenuAction[]}} props
 */
export function GraphMenu({ graph, range: { start, end }, actions = [] }) {
  const [saving, setSaving] = useState(false);
  const params = paramsOf(graph.query);
  const download = (/** @type {string} */ format) => {
    const size = format === "png" ? { width: 800, height: 300 } : { points: exportRows };
    const address = apiUrl("graph", { ...params, start, end, format, tz: zone(), ...size });
    return html`<a href=${address} download="${`${graph.subtitle} ${graph.title}`.trim()}.${format}">
      Download ${format.toUpperCase()}
    </a>`;
  };

  return html`<${Popover} button=${html`<${Icon} name="more" />`} label="More for ${graph.title}" buttonClass="quiet square small">
      ${(/** @type {() => void} */ close) =>
        html`<div class="menu" onClick=${close}>
          <a href=${href({ page: "periods", ...params })}>Enlarge, with all periods</a>
          <a href=${href({ page: "periods", ...params, ts: 1 })}>Compare with previous period</a>
          <a href=${changesHref(start, end, { c: params.c, h: params.h, m: params.m })}>What changed?</a>
          <button type="button" onClick=${() => setSaving(true)}>Save to a view…</button>
          <hr />
          ${["csv", "json", "png"].map(download)} ${actions.length > 0 && html`<hr />`}
          ${actions.map(({ label, run }) => html`<button type="button" onClick=${run}>${label}</button>`)}
        </div>`}
    <//>
    ${saving && html`<${SaveDialog} query=${graph.query} onClose=${() => setSaving(false)} />`}`;
}
