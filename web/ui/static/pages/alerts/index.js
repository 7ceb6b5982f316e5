// The alerts page: what fires now, the rules, what has fired, and who was told.
import { Segmented } from "../../components/controls.js";
import { Icon } from "../../components/icon.js";
import { Page } from "../../components/page.js";
import { html, useState } from "../../lib/dom.js";
import { href, setQuery, useQuery } from "../../lib/router.js";
import { History } from "./history.js";
import { Now } from "./now.js";
import { Rules } from "./rules.js";
import { Sent } from "./sent.js";
import { SilenceDialog } from "./silence-dialog.js";

const views = [
  { value: "", label: "Now", View: Now, timed: false },
  { value: "history", label: "History", View: History, timed: true },
  { value: "rules", label: "Rules", View: Rules, timed: true },
  { value: "sent", label: "Sent", View: Sent, timed: false },
];

export default function AlertsPage() {
  const query = useQuery();
  const cluster = query.get("c") ?? undefined;
  const { value, View, timed } = views.find((view) => view.value === query.get("show")) ?? views[0];
  const [silencing, setSilencing] = useState(false);
  const trail = cluster ? [{ label: "Alerts", href: href({ page: "alerts", show: value }) }] : [];
  return html`<${Page} title=${cluster ?? "Alerts"} trail=${trail} timed=${timed}>
    <div class="alert-views">
      <${Segmented} label="Show" options=${views} value=${value} onChange=${(/** @type {string} */ show) => setQuery({ show, rule: null })} />
      <button type="button" class="button" onClick=${() => setSilencing(true)}><${Icon} name="plus" />Add a silence</button>
    </div>
    <${View} cluster=${cluster} />
    ${silencing && html`<${SilenceDialog} cluster=${cluster} onClose=${() => setSilencing(false)} />`}
  <//>`;
}
