import { Field } from "../../components/controls.js";
import { EditDialog } from "../../components/dialog.js";
import { parseTime } from "../../lib/calendar.js";
import { currentTime, zone } from "../../lib/clock.js";
import { html } from "../../lib/dom.js";
import { exactText } from "../../lib/time-text.js";
import { change } from "../../lib/use-action.js";

/** @import { GridEvent } from "../../lib/types.js" */

/** @param {string} text */
function typedTime(text) {
  const time = parseTime(text, currentTime(), zone());
  if (time === null) throw new Error(`“${text}” is not a time. Write “now”, “-10 min” or “2027-01-31 14:05”.`);
  return time;
}

/**
 * Edits an event, or adds one if it has no id.
 * @param {{event: Partial<GridEvent>, onClose: () => void}} props
 */
export function EventDialog({ event: { id, start, end, ...texts }, onClose }) {
  /** @param {Record<string, string>} fields */
  async function submit(fields) {
    const body = { ...fields, start: typedTime(fields.start), end: fields.end.trim() ? typedTime(fields.end) : null };
    await (id ? change("PUT", "event", { id }, body) : change("POST", "events", {}, body));
  }

  return html`<${EditDialog} title=${id ? "Edit the event" : "Add an event"} action="Save" submit=${submit} onClose=${onClose}>
    <${Field} label="Summary"><input name="summary" required autocomplete="off" defaultValue=${texts.summary} /><//>
    <div class="pair">
      <${Field} label="Start"><input name="start" required defaultValue=${start ? exactText(start, zone()) : "now"} /><//>
      <${Field} label="End"><input name="end" placeholder="None: a moment" defaultValue=${end ? exactText(end, zone()) : ""} /><//>
      <${Field} label="Cluster"><input name="cluster" placeholder="All" defaultValue=${texts.cluster} /><//>
      <${Field} label="Hosts matching"><input name="host_regex" placeholder="All" defaultValue=${texts.host_regex} /><//>
    </div>
    <${Field} label="Description"><textarea name="description" rows="3" defaultValue=${texts.description}></textarea><//>
  <//>`;
}

/** @param {{event: GridEvent, onClose: () => void}} props */
export function DeleteEvent({ event, onClose }) {
  return html`<${EditDialog} title="Delete this event?" action="Delete" submit=${() => change("DELETE", "event", { id: event.id })} onClose=${onClose}>
    <p>“${event.summary}” goes from every graph, and cannot be brought back.</p>
  <//>`;
}
