// A host's alerts, and its maintenance.
import { Notice } from "../../components/feedback.js";
import { useNow, useRange } from "../../lib/clock.js";
import { html, useState } from "../../lib/dom.js";
import { formatSpan, formatTime } from "../../lib/format.js";
import { href } from "../../lib/router.js";
import { useSession } from "../../lib/session.js";
import { useApi } from "../../lib/use-api.js";
import { AlertList } from "../alerts/list.js";
import { groupAlerts, maintenanceIn, standingOf } from "../alerts/model.js";
import { SilenceDialog } from "../alerts/silence-dialog.js";

/** @import { Alert } from "../alerts/model.js" */

/** @param {{scope: {c: string, h: string}}} props */
export function HostAlerts({ scope }) {
  const now = useNow();
  const { past } = useRange();
  const all = /** @type {Alert[]} */ (useApi("alerts", scope).data?.alerts ?? []);
  const windows = useApi("maintenance", { c: scope.c, r: "hour" }).data?.windows ?? [];
  const window = maintenanceIn(windows, scope.c)(scope.h).find(({ end }) => end > now);
  // The page already says that the host is down or stale.
  const standings = Map.groupBy(
    all.filter(({ cause }) => cause.kind !== "host"),
    standingOf,
  );
  const groups = /** @type {const} */ (["firing", "pending", "muted", "silenced"]).flatMap((one) =>
    groupAlerts(standings.get(one) ?? []),
  );
  const when =
    window && (window.start > now + 60 ? formatSpan(window.start, window.end) : `until ${formatTime(window.end)}`);
  return html`${
    window &&
    html`<${Notice} state="maintenance"><b>In maintenance ${when}.</b> ${window.why} <a href=${href({ page: "alerts", c: scope.c })}>See the silence</a><//>`
  }
    ${groups.length > 0 && html`<${AlertList} label=${past ? "Alerts now" : "Alerts"} groups=${groups} all=${all} />`}`;
}

/** @param {{scope: {c: string, h: string}}} props */
export function SilenceButton({ scope }) {
  const [open, setOpen] = useState(false);
  if (!useSession().can_edit) return null;
  return html`<button type="button" class="button quiet" onClick=${() => setOpen(true)}>Silence…</button>
    ${open && html`<${SilenceDialog} cluster=${scope.c} hosts=${scope.h} onClose=${() => setOpen(false)} />`}`;
}
