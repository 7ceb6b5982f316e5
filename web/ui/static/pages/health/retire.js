// Telling gmetad that a member is gone for good.
import { Select } from "../../components/controls.js";
import { Popover } from "../../components/popover.js";
import { html, useState } from "../../lib/dom.js";
import { useSession } from "../../lib/session.js";
import { change, useAction } from "../../lib/use-action.js";

/** @typedef {{members: {cluster: string, host: string}[], instance?: string}} Props */

/** @param {string} word */
const shellWord = (word) => (/^[\w@./:-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** @param {Props} props */
export function Retire(props) {
  return html`<div class="tools">
    <${Popover} button="Retire…" buttonClass="quiet">${() => html`<${RetireForm} ...${props} />`}<//>
  </div>`;
}

/** @param {Props} props */
function RetireForm({ members, instance = "" }) {
  const session = useSession();
  const [chosen, setChosen] = useState(members[0]);
  const [retired, setRetired] = useState("");
  const { busy, problem, run } = useAction();
  const { cluster, host } = chosen;

  async function retire() {
    await change("POST", "health/retire", {}, { cluster, instance, host });
    setRetired(host);
  }

  const options = members.map((member) => ({ value: member.host, label: member.host }));
  const choose = (/** @type {string} */ name) => setChosen(members.find((member) => member.host === name) ?? chosen);
  const command = `gmetad --retire=${shellWord(host)} --cluster=${shellWord(cluster)}${instance && ` --instance=${shellWord(instance)}`}`;
  return html`<div class="form retire">
    <p>A retired member is no longer missed. Its history stays, and it counts again if it comes back.</p>
    <${Select} label="Member" options=${options} value=${host} onChange=${choose} />
    ${
      session.can_edit
        ? html`<button type="button" class="button danger" disabled=${busy} onClick=${() => run(retire)}>Retire ${host}</button>`
        : html`<p>${session.login === "password" ? "Log in, or run" : "Run"} this on gmetad's machine:</p><code>${command.split(/ (?=--)/).map((word) => [html`<span>${word}</span>`, " "])}</code>`
    }
    <p role="status">${problem || (retired && `${retired} is retired.`)}</p>
  </div>`;
}
