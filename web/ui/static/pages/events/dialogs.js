import { Field } from "../../components/controls.js";
import { EditDialog } from "../../components/dialog.js";
import { apiUrl, request } from "../../lib/api.js";
import { parseTime } from "../../lib/calendar.js";
import { currentTime, zone } from "../../lib/clock.js";
import { html, useId, useRef, useState } from "../../lib/dom.js";
import { exactText } from "../../lib/time-text.js";
import { FieldError, change, hasStatus } from "../../lib/use-action.js";
import { useApi } from "../../lib/use-api.js";
import { mergeFields } from "./merge.js";

/** @import { Grid, GridEvent } from "../../lib/types.js" */

/** Fewer digits than this are not Unix seconds of our time, but a clock's reading or a date without its marks. */
const shortNumber = /^\d{1,8}$/;

/** @param {Record<string, string>} fields @param {string} name */
function typedTime(fields, name) {
  const text = fields[name].trim();
  const time = shortNumber.test(text) ? null : parseTime(text, currentTime(), zone());
  if (time !== null) return time;
  throw new FieldError(name, `“${text}” is not a time. Write “now”, “08:30”, “-10 min” or “2027-01-31 14:05”.`);
}

/**
 * @param {Partial<GridEvent>} event
 * @returns {Record<string, string>}
 */
const fieldsOf = ({ summary = "", start, end, cluster = "", host_regex = "", description = "" }) => ({
  summary,
  start: start ? exactText(start, zone()) : "now",
  end: end ? exactText(end, zone()) : "",
  cluster,
  host_regex,
  description,
});

/**
 * After a refusal, returns the event as someone else has left it, or null if they have deleted it. A refusal that
 * has another cause is thrown again.
 * @param {Partial<GridEvent>} event
 * @param {unknown} refusal
 * @returns {Promise<GridEvent | null>}
 */
async function rivalOf({ id, revision }, refusal) {
  if (id && hasStatus(refusal, 404)) return null;
  const current = id && hasStatus(refusal, 409) && (await request(apiUrl("event", { id })));
  if (!current || current.revision === revision) throw refusal;
  return current;
}

/**
 * Edits an event, or adds one if it has no id.
 * @param {{event: Partial<GridEvent>, onSaved: (event: GridEvent) => void, onClose: () => void}} props
 */
export function EventDialog({ event, onSaved, onClose }) {
  const [base, setBase] = useState(event);
  const [theirs, setTheirs] = useState(/** @type {Record<string, string>} */ ({}));
  const grid = /** @type {Grid | undefined} */ (useApi("grid", {}, { once: true }).data);
  const clusters = grid ? [...grid.clusters, ...grid.grids].map(({ name }) => name) : [];
  const meant = useRef(event.cluster ?? "");
  const list = useId();
  const shown = fieldsOf(base);

  /** @param {string} cluster */
  function checkCluster(cluster) {
    const known = clusters.some((name) => name.toLowerCase() === cluster.toLowerCase());
    if (!grid || !cluster || cluster === "*" || known || cluster === meant.current) return;
    meant.current = cluster;
    throw new FieldError("cluster", `No source reports “${cluster}”. Correct the name, or save again to keep it.`);
  }

  /** @param {Record<string, string>} fields @param {HTMLFormElement} form */
  async function submit(fields, form) {
    // A time that was left alone stays exact, also in the hour that a clock shows twice.
    const timeOf = (/** @type {"start" | "end"} */ name) =>
      (fields[name] === shown[name] && base[name]) || typedTime(fields, name);
    const { id, revision } = base;
    const body = { ...fields, start: timeOf("start"), end: fields.end.trim() ? timeOf("end") : null, revision };
    checkCluster(fields.cluster.trim());
    try {
      onSaved(await (id ? change("PUT", "event", { id }, body) : change("POST", "events", {}, body)));
    } catch (refusal) {
      throw new Error(takeIn(await rivalOf(base, refusal), fields, form), { cause: refusal });
    }
  }

  /**
   * Brings someone else's change into the form, and says what happened.
   * @param {GridEvent | null} rival
   * @param {Record<string, string>} fields
   * @param {HTMLFormElement} form
   */
  function takeIn(rival, fields, form) {
    setBase(rival ?? { ...base, id: undefined, revision: undefined });
    if (!rival) return "Someone else has deleted this event. Save again to add it back.";
    const { merged, clashes } = mergeFields(shown, fields, fieldsOf(rival));
    for (const [name, value] of Object.entries(merged)) form[name].value = value;
    setTheirs(clashes);
    return Object.keys(clashes).length > 0
      ? "Someone else has changed this event too. Their text is under each field that you both changed. Save again to replace it with what the form holds."
      : "Someone else has changed this event too. The form now holds their changes and yours; save again to keep both.";
  }

  const first = fieldsOf(event);
  /** @param {string} label @param {string} name @param {object} [attributes] @param {string} [tag] */
  const field = (label, name, attributes, tag = "input") =>
    html`<${Field} label=${label} hint=${name in theirs && `Theirs: ${theirs[name] || "nothing"}`}>
      <${tag} name=${name} autocomplete="off" defaultValue=${first[name]} ...${attributes} />
    <//>`;
  return html`<${EditDialog} title=${event.id ? "Edit the event" : "Add an event"} action="Save" submit=${submit} onClose=${onClose}>
    ${field("Summary", "summary", { required: true })}
    <div class="pair">
      ${field("Start", "start", { required: true })} ${field("End", "end", { placeholder: "None: a moment" })}
      ${field("Cluster", "cluster", { placeholder: "All", list })} ${field("Hosts matching", "host_regex", { placeholder: "All" })}
    </div>
    ${field("Description", "description", { rows: 3 }, "textarea")}
    <datalist id=${list}>${clusters.map((name) => html`<option value=${name} />`)}</datalist>
  <//>`;
}

/** @param {{event: GridEvent, onClose: () => void}} props */
export function DeleteEvent({ event: first, onClose }) {
  const [event, setEvent] = useState(first);
  async function submit() {
    try {
      await change("DELETE", "event", { id: event.id, revision: event.revision });
    } catch (refusal) {
      const rival = await rivalOf(event, refusal);
      if (!rival) return;
      setEvent(rival);
      throw new Error("Someone else has just changed this event. Delete it all the same?", { cause: refusal });
    }
  }
  return html`<${EditDialog} title="Delete this event?" action="Delete" submit=${submit} onClose=${onClose}>
    <p>“${event.summary}” goes from every graph, and cannot be brought back.</p>
    ${event.description && html`<p class="muted">${event.description}</p>`}
  <//>`;
}
