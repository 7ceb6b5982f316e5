// Who is told of alerts, and what they were sent.
import { Empty, Loaded, Notice } from "../../components/feedback.js";
import { Section } from "../../components/page.js";
import { Since, State } from "../../components/state.js";
import { html } from "../../lib/dom.js";
import { formatTime, plural } from "../../lib/format.js";
import { href } from "../../lib/router.js";
import { useSession } from "../../lib/session.js";
import { useApi } from "../../lib/use-api.js";

/**
 * @typedef {{name: string, kind: string, clusters?: string[], severity?: string, owed: number, reached?: number,
 *   failing?: number, error?: string}} Receiver
 * @typedef {{time: number, receiver: string, status: string, severity: string, title: string, failures?: number,
 *   error?: string}} Message
 */

const howToAdd = html`Add a line such as <code>notify_mail ops@example.org</code> to gmetad.conf, and try it with <code>gmetad --notify-test</code>.`;

/** Says so if alerts reach nobody, or not everybody. */
export function ReceiverTroubles() {
  const receivers = /** @type {Receiver[] | undefined} */ (useApi("notifications", { limit: 1 }).data?.receivers);
  const { limited } = useSession();
  if (!receivers) return null;
  if (!limited && receivers.every(({ kind }) => kind === "heartbeat"))
    return html`<${Notice} state="unknown"><b>Nobody is told of alerts.</b> ${howToAdd}<//>`;
  const failing = receivers.filter(({ error }) => error).map(({ name }) => name);
  if (failing.length === 0) return null;
  return html`<${Notice} state="critical"><b>Cannot reach ${failing.join(", ")}.</b> <a href=${href({ page: "alerts", show: "sent" })}>See why</a><//>`;
}

/** @param {Receiver} receiver */
function hears({ kind, clusters, severity }) {
  if (kind === "heartbeat") return "That gmetad is at work";
  const alerts = { critical: "Critical alerts", warning: "Warnings and worse" }[severity ?? ""] ?? "Every alert";
  const names = clusters?.filter((name) => !name.includes(","));
  return names ? `${alerts} in ${names.join(", ")}` : alerts;
}

/** @param {Receiver} receiver */
function receiverRow(receiver) {
  const { name, owed, reached, failing, error } = receiver;
  const state = error
    ? html`<${State} state="critical">Failing<//>`
    : reached
      ? html`<${State} state="ok" />`
      : html`<span class="muted">Not used yet</span>`;
  return html`<li>
    ${state}
    <div class="alert-text">
      <b>${name}</b> <span class="muted">${hears(receiver)}${owed > 0 && ` · ${plural(owed, "alert")} waiting`}</span>
      ${error && html`<p class="error">${error}</p>`}
    </div>
    ${failing ? html`<${Since} time=${failing} />` : reached && html`<span class="since">last reached ${formatTime(reached)}</span>`}
  </li>`;
}

/** @param {Message} message */
function messageRow({ time, receiver, status, severity, title, failures = 0, error }) {
  return html`<li>
    ${status === "firing" ? html`<${State} state=${severity} />` : html`<${State} state="ok">Over<//>`}
    <div class="alert-text">
      <b>${title}</b> <span class="muted">${receiver}${!error && failures > 0 && ` · after ${plural(failures, "failure")}`}</span>
      ${error && html`<p class="error">Not delivered in ${plural(failures, "try", "tries")}: ${error}</p>`}
    </div>
    <time class="since">${formatTime(time, { seconds: true })}</time>
  </li>`;
}

/** @param {{receivers: Receiver[], sent: Message[]}} answer */
function lists({ receivers, sent }) {
  if (receivers.length === 0) return html`<${Empty} title="There is no receiver to show">${howToAdd}<//>`;
  return html`<${Section} title="Receivers"><ul class="alert-list past card flush" aria-label="Receivers">${receivers.map(receiverRow)}</ul><//>
    <${Section} title="Messages" note="The latest, newest first">
      ${sent.length > 0 ? html`<ul class="alert-list past card flush" aria-label="Messages">${sent.map(messageRow)}</ul>` : html`<${Empty} title="Nothing has been sent yet" />`}
    <//>`;
}

/** @param {{cluster?: string}} props */
export function Sent({ cluster }) {
  return html`<${Loaded} result=${useApi("notifications", { c: cluster })} what="the messages">${lists}<//>`;
}
