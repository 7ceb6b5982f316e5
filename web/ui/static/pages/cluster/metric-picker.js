import { Dialog } from "../../components/dialog.js";
import { Finder } from "../../components/finder.js";
import { Icon } from "../../components/icon.js";
import { html, useState } from "../../lib/dom.js";
import { formatCount } from "../../lib/format.js";
import { displayName, splitLabels } from "../../lib/labels.js";
import { hrefWith } from "../../lib/router.js";
import { useApi } from "../../lib/use-api.js";

/** @typedef {{name: string, title?: string}} Named */

const mostChoices = 100;

/** @param {{metrics: Named[], onClose: () => void}} props */
function MetricList({ metrics, onClose }) {
  const [text, setText] = useState("");
  const reports = /** @type {Named[]} */ (useApi("reports", {}, { once: true }).data?.reports ?? []);
  const words = text.toLowerCase().split(/\s+/);
  const found = [...metrics, ...reports]
    .filter(({ name, title = "" }) =>
      words.every((word) => `${displayName(name)} ${title}`.toLowerCase().includes(word)),
    )
    .sort((a, b) => Number(b.name === text) - Number(a.name === text));
  const choices = found.slice(0, mostChoices).map(({ name, title }) => ({
    name: displayName(name),
    detail: title === splitLabels(name).base ? "" : title,
    href: hrefWith({ m: name }),
  }));
  const more = found.length - choices.length;
  const note =
    found.length === 0 ? "No metric of this cluster matches." : more > 0 && `${formatCount(more)} more. Keep typing.`;
  return html`<${Dialog} label="Metric" kind="wide" onClose=${onClose}>
    <${Finder} label="Find a metric or report" text=${text} onText=${setText} choices=${choices} note=${note} onPicked=${onClose} />
  <//>`;
}

/** @param {{metrics: Named[], chosen: string}} props */
export function MetricPicker({ metrics, chosen }) {
  const [open, setOpen] = useState(false);
  return html`<button type="button" class="button metric-picker" aria-haspopup="dialog" onClick=${() => setOpen(true)}>
      <span class="muted">Metric</span><span class="truncate">${displayName(chosen)}</span><${Icon} name="down" />
    </button>
    ${open && html`<${MetricList} metrics=${metrics} onClose=${() => setOpen(false)} />`}`;
}
