// What people noted and what gmetad saw: the marks on the graphs, as a list.
import { changesHref } from "../../chart/time-surface.js";
import { BrokenFiles } from "../../components/broken-files.js";
import { Segmented } from "../../components/controls.js";
import { Empty, Loaded, Notice } from "../../components/feedback.js";
import { FilterField } from "../../components/filter-field.js";
import { Icon } from "../../components/icon.js";
import { Page, Section } from "../../components/page.js";
import { State } from "../../components/state.js";
import { foldEvents } from "../../graphs/events.js";
import { longestRange } from "../../lib/calendar.js";
import { useNow, useRange } from "../../lib/clock.js";
import { html, useState } from "../../lib/dom.js";
import { formatCount, formatDuration, formatTime } from "../../lib/format.js";
import { exactly, readPattern } from "../../lib/pattern.js";
import { spanParams } from "../../lib/range.js";
import { href, setQuery, useQuery } from "../../lib/router.js";
import { useSession } from "../../lib/session.js";
import { useHistory } from "../../lib/use-api.js";
import { DeleteEvent, EventDialog } from "./dialogs.js";

/** @import { FoldedEvent } from "../../graphs/events.js" */
/** @import { BrokenFile, GridEvent } from "../../lib/types.js" */

/** @typedef {{event: Partial<GridEvent>, deleting?: boolean}} Editing */

const kinds = [
  { value: "", label: "All" },
  { value: "user", label: "Notes" },
  { value: "down", label: "Outages" },
  { value: "reboot", label: "Reboots" },
];
/** Shown on either side of an event, in seconds. */
const context = 1800;
/** A pattern that names more hosts than this makes too long an address. */
const mostNamedHosts = 100;
const mostRows = 500;

/** @param {{event: FoldedEvent, onEdit?: (editing: Editing) => void}} props */
function EventRow({ event, onEdit }) {
  const now = useNow();
  const { kind, start, cluster: c, host: h, hosts } = event;
  const lasting = kind === "down" && event.end === null;
  const end = event.end ?? (lasting ? now : start);
  const named = hosts.length > 1 && hosts.length <= mostNamedHosts ? hosts.map(exactly).join("|") : null;
  const around = spanParams(start - context, Math.max(start, Math.min(now, end + context)));
  const scope = [c, event.host_regex && `hosts matching ${event.host_regex}`].filter(Boolean).join(" · ");
  const isPattern = !c && event.host_regex;
  const graphs = isPattern
    ? { page: "explore", hreg: event.host_regex, mreg: "^load_one$" }
    : { c, h, host_regex: named ?? event.host_regex };
  return html`<li>
    <time>${formatTime(start)}</time>
    ${kind === "down" ? html`<${State} state="down">Outage<//>` : html`<span><span class="tag">${kind === "user" ? "Note" : "Reboot"}</span></span>`}
    <div class="event-text">
      <a href=${href({ ...graphs, ...around })}>${event.summary}</a> <span class="muted">${scope || "everywhere"}</span>
      ${event.description && html`<p class="muted">${event.description}</p>`}
    </div>
    <span class="event-length">${end > start && formatDuration(end - start)}${lasting && " so far"}</span>
    <div class="event-actions">
      ${
        kind === "user" &&
        onEdit &&
        html`<button type="button" class="link" onClick=${() => onEdit({ event })}>Edit</button>
        <button type="button" class="link" onClick=${() => onEdit({ event, deleting: true })}>Delete</button>`
      }
      ${start < now && html`<a href=${changesHref(start, Math.max(end, Math.min(start + context, now)), { c, h, hreg: event.host_regex })}>What changed?</a>`}
    </div>
  </li>`;
}

export default function EventsPage() {
  const query = useQuery();
  const range = useRange();
  const editable = useSession().can_edit;
  const [editing, setEditing] = useState(/** @type {Editing | null} */ (null));
  const result = useHistory("events", { c: query.get("c"), h: query.get("h"), limit: 5000 });
  const later = useHistory(
    range.past ? null : "events",
    { c: query.get("c"), h: query.get("h") },
    { range: { ...range, start: range.end + 1, end: range.end + longestRange } },
  );
  const kind = query.get("kind") ?? "";
  const pattern = readPattern(query.get("filter") ?? "");

  /** @param {GridEvent} event */
  const isWanted = (event) =>
    (!kind || event.kind === kind) &&
    [event.summary, event.description, event.cluster].some((text) => pattern?.test(text ?? "") ?? true);
  /** @param {FoldedEvent[]} rows */
  const table = (rows) => html`<ul class="card flush events">
    ${rows.slice(0, mostRows).map((event) => html`<${EventRow} key=${event.id} event=${event} onEdit=${editable ? setEditing : undefined} />`)}
  </ul>`;
  const upcoming = foldEvents(
    /** @type {GridEvent[]} */ (later.data?.events ?? []).filter((event) => event.start > range.end && isWanted(event)),
  );

  /** Makes sure that the list has an event that was just saved. @param {GridEvent} event */
  function reveal(event) {
    const [before, after] = [(event.end ?? event.start) < range.start, range.past && event.start > range.end];
    if (before || after) setQuery(spanParams(event.start - context, (event.end ?? event.start) + context));
    if (!isWanted(event)) setQuery({ kind: null, filter: null });
  }

  /** @param {{events: GridEvent[], more: boolean, broken: BrokenFile[]}} answer */
  function list({ events, more, broken }) {
    const rows = foldEvents(events.filter(isWanted)).reverse();
    return html`<${BrokenFiles} files=${broken} />
      ${(more || rows.length > mostRows) && html`<${Notice}>Only the newest ${formatCount(Math.min(rows.length, mostRows))} are listed. Choose a shorter range to see the others.<//>`}
      ${
        rows.length === 0
          ? html`<${Empty} title=${events.length ? "No event matches" : "No events in this range"}>
            Outages and reboots are added by themselves. Add a note for anything else that explains a graph, such as a release.
          <//>`
          : table(rows)
      }`;
  }

  const add = () => setEditing({ event: range.live ? {} : { start: range.start, end: range.end } });
  const tools = html`<${FilterField} param="filter" label="Filter events" />
    <${Segmented} label="Kind" options=${kinds} value=${kind} onChange=${(/** @type {string} */ value) => setQuery({ kind: value })} />
    <button type="button" class="button" onClick=${add}><${Icon} name="plus" />Add an event</button>`;
  return html`<${Page} title="Events">
    ${upcoming.length > 0 && html`<${Section} title="Upcoming">${table(upcoming)}<//>`}
    <${Section} title="Newest first" tools=${tools}><${Loaded} result=${result} what="the events">${list}<//><//>
    ${editing && html`<${editing.deleting ? DeleteEvent : EventDialog} event=${editing.event} onSaved=${reveal} onClose=${() => setEditing(null)} />`}
  <//>`;
}
