// What is firing, pending and silenced.
import { Loaded, Notice } from "../../components/feedback.js";
import { Section } from "../../components/page.js";
import { html } from "../../lib/dom.js";
import { formatCount, plural } from "../../lib/format.js";
import { useApi } from "../../lib/use-api.js";
import { AlertList } from "./list.js";
import { groupAlerts, standingOf } from "./model.js";
import { ReceiverTroubles } from "./sent.js";
import { Silences } from "./silences.js";

/** @import { Alerts } from "./model.js" */

/** @type {{standing: keyof Alerts["counts"], title: string, note?: string}[]} */
const sections = [
  { standing: "firing", title: "Firing" },
  { standing: "pending", title: "Pending", note: "that will fire if the trouble lasts" },
  { standing: "muted", title: "Muted", note: "that nobody is told of, as the cause has its own" },
  { standing: "silenced", title: "Silenced", note: "that nobody is told of until the silence ends" },
];

/** @param {Alerts} answer */
function lists({ alerts, counts, total }) {
  const standings = Map.groupBy(alerts, standingOf);
  const quiet = counts.muted + counts.silenced > 0;
  return html`${counts.firing === 0 && html`<${Notice} state=${quiet ? "silenced" : "ok"}><b>${quiet ? "Only silenced or muted alerts are firing." : "No alert is firing."}</b><//>`}
    ${total > alerts.length && html`<${Notice}>Only the ${formatCount(alerts.length)} worst and newest of ${plural(total, "alert")} are listed. Choose a cluster to see more.<//>`}
    ${sections.map(
      ({ standing, title, note = "" }) =>
        standings.has(standing) &&
        html`<${Section} key=${standing} title=${title} note="${plural(counts[standing], "alert")} ${note}">
          <${AlertList} label=${title} groups=${groupAlerts(standings.get(standing) ?? [])} all=${alerts} />
        <//>`,
    )}`;
}

/** @param {{cluster?: string}} props */
export function Now({ cluster }) {
  const result = useApi("alerts", { c: cluster });
  return html`<${ReceiverTroubles} />
    <${Loaded} result=${result} what="the alerts">${lists}<//>
    <${Silences} cluster=${cluster} />`;
}
