// What an operator tells gmetad: that a member is gone for good, or that a loss of data has been seen to.
import { Select } from "../../components/controls.js";
import { Popover } from "../../components/popover.js";
import { html, useEffect, useState } from "../../lib/dom.js";
import { useSession } from "../../lib/session.js";
import { change, useAction } from "../../lib/use-action.js";

/** @typedef {{cluster: string, host: string}} Retirable */

/** @param {string} word */
const shellWord = (word) => (/^[\w@./:-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/**
 * A button that does it, or for a reader who may not, the command that does.
 * @param {{label: string, act: () => unknown, flags: Record<string, string | true>}} props
 */
function Deed({ label, act, flags }) {
  const session = useSession();
  const { busy, problem, run } = useAction();
  if (session.can_edit) {
    return html`<button type="button" class="button danger" disabled=${busy} onClick=${() => run(act)}>${label}</button>
      ${problem && html`<p class="error" role="alert">${problem}</p>`}`;
  }
  const words = Object.entries(flags).flatMap(([name, value]) =>
    value ? `--${name}${value === true ? "" : `=${shellWord(value)}`}` : [],
  );
  return html`<p>${session.login === "password" && !session.user ? "Log in, or run" : "Run"} this on gmetad's machine:</p>
    <code>${["gmetad", ...words].map((word) => [html`<span>${word}</span>`, " "])}</code>`;
}

/**
 * Offers to retire members that are down.
 * @param {{members: Retirable[], instance?: string}} props
 */
export function Retire({ members, instance = "" }) {
  // A retired member stays in the verdicts until gmetad's next poll.
  const [retired, setRetired] = useState(/** @type {Retirable[]} */ ([]));
  useEffect(() => setRetired([]), [JSON.stringify(members)]);
  const [picked, setPicked] = useState("");
  const keyOf = (/** @type {Retirable} */ { cluster, host }) => `${cluster}/${host}`;
  const left = members.filter((member) => !retired.map(keyOf).includes(keyOf(member)));
  const chosen = left.find((member) => keyOf(member) === picked) ?? left[0];

  /** @param {() => void} close */
  function form(close) {
    const { cluster, host } = chosen;
    async function retire() {
      await change("POST", "health/retire", {}, { cluster, instance, host });
      // Closing keeps a second click from retiring the next member.
      close();
      setRetired([chosen, ...retired]);
    }
    return html`<div class="form deed retire">
      <p>A retired member is no longer missed. Its history stays, and it counts again if it comes back.</p>
      <${Select} label="Member" options=${left.map((member) => ({ value: keyOf(member), label: member.host }))} value=${keyOf(chosen)} onChange=${setPicked} />
      <${Deed} label="Retire ${host}" act=${retire} flags=${{ retire: host, cluster, instance }} />
    </div>`;
  }

  return html`<div class="tools">
    <span class="muted" role="status">${retired.length > 0 && `${retired[0].host} is retired.`}</span>
    ${chosen && html`<${Popover} button="Retire…" buttonClass="quiet">${form}<//>`}
  </div>`;
}

/** @param {{cluster: string, instance: string}} props */
export function Acknowledge({ cluster, instance }) {
  const [open, setOpen] = useState(false);
  const [done, setDone] = useState(false);
  async function acknowledge() {
    await change("POST", "health/acknowledge", {}, { cluster, instance });
    setDone(true);
  }
  if (done) return html`<p role="status">Acknowledged. It clears at gmetad's next poll.</p>`;
  return html`<button type="button" class="button" aria-expanded=${open} onClick=${() => setOpen(!open)}>Acknowledge…</button>
    ${
      open &&
      html`<div class="form deed">
        <p>Do this once the data have been checked or restored. It ends the alert, and the history keeps the incident.</p>
        <${Deed} label="Acknowledge the loss" act=${acknowledge} flags=${{ acknowledge: true, cluster, instance }} />
      </div>`
    }`;
}
