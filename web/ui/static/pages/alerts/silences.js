// The silences that are in force or planned.
import { EditDialog } from "../../components/dialog.js";
import { Loaded } from "../../components/feedback.js";
import { Section } from "../../components/page.js";
import { State } from "../../components/state.js";
import { html, useState } from "../../lib/dom.js";
import { formatDuration, formatSpan, formatTime } from "../../lib/format.js";
import { useSession } from "../../lib/session.js";
import { change } from "../../lib/use-action.js";
import { useApi } from "../../lib/use-api.js";

/** @import { Silence } from "./model.js" */

/** @param {Silence} silence */
function scopeOf({ cluster, hosts, labels = {} }) {
  const matched = Object.entries(labels).map(([name, value]) => (name === "alertname" ? value : `${name}=${value}`));
  const what = [matched.join(", "), hosts].filter(Boolean).join(" on ") || "Everything";
  return cluster ? `${what} in ${cluster}` : what;
}

/** @param {{silence: Silence, now: number}} props */
function Row({ silence, now }) {
  const { id, start, end, why, by } = silence;
  const [ending, setEnding] = useState(false);
  const { can_edit: canEdit } = useSession();
  const planned = start > now;
  const verb = planned ? "Remove" : "End";
  const left = end - now > 120 ? Math.round((end - now) / 60) * 60 : end - now;
  return html`<li>
    <${State} state="silenced">${planned ? "Planned" : "In force"}<//>
    <div class="alert-text"><b>${scopeOf(silence)}</b> <span class="muted">${why}${by && ` · ${by}`}</span></div>
    <span class="since">${planned ? formatSpan(start, end) : html`until ${formatTime(end)} · <b>${formatDuration(left)}</b>`}</span>
    ${canEdit && html`<button type="button" class="link" aria-label="${verb} the silence of ${scopeOf(silence)}" onClick=${() => setEnding(true)}>${verb}</button>`}
    ${
      ending &&
      html`<${EditDialog} title="${verb} this silence?" action=${verb} submit=${() => change("DELETE", `silences/${encodeURIComponent(id)}`, {})} onClose=${() => setEnding(false)}>
        <p><b>${scopeOf(silence)}</b>: ${why}</p>
        ${!planned && html`<p class="muted">Whatever is still wrong is told at once.</p>`}
      <//>`
    }
  </li>`;
}

/** @param {{cluster?: string}} props */
export function Silences({ cluster }) {
  /** @param {{time: number, silences: Silence[]}} answer */
  function list({ time, silences }) {
    if (silences.length === 0)
      return html`<p class="muted">None is in force or planned. Add one before maintenance, so that nobody is woken by it.</p>`;
    return html`<ul class="alert-list card flush" aria-label="Silences">
      ${silences.toSorted((a, b) => a.start - b.start).map((silence) => html`<${Row} key=${silence.id} silence=${silence} now=${time} />`)}
    </ul>`;
  }
  return html`<${Section} title="Silences"><${Loaded} result=${useApi("silences", { c: cluster })} what="the silences">${list}<//><//>`;
}
