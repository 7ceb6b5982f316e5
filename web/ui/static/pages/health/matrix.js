// Each consensus group against each member.
import { valueOf } from "../../components/controls.js";
import { State, StateIcon } from "../../components/state.js";
import { html, useState } from "../../lib/dom.js";
import { formatCount, formatValue, plural } from "../../lib/format.js";
import { byName } from "../../lib/pattern.js";
import { useWidth } from "../../lib/use-layout.js";
import { byGroup, gravity, leastLag, marginOf, shortName } from "./model.js";

/** @import { Raft, Replica } from "./model.js" */

/** More groups than this are set in columns side by side, and can be filtered. */
const rowsInTable = 16;
/** The width that such a column needs, apart from its members and for each. */
const tablePixels = 250;
const memberPixels = 26;
const mostGroups = 300;
/** With more members than this, their names stand upright. */
const fewMembers = 5;

/** What a cell can show, as its class and its name in the key. */
const parts = {
  leader: "Leader",
  follower: "Follower",
  candidate: "Candidate",
  learner: "Learner",
  voter: "Voter",
  deposed: "Claims to lead",
  down: "Down",
  unknown: "Unknown",
};

/** @param {Replica} member @param {Raft} group @returns {keyof typeof parts} */
function partOf({ name, state, role }, { leader }) {
  if (name === leader) return "leader";
  if (state !== "up") return state === "down" ? "down" : "unknown";
  if (role === "leader") return "deposed";
  return Object.hasOwn(parts, role) ? /** @type {keyof typeof parts} */ (role) : "unknown";
}

/** @param {{part: keyof typeof parts}} props */
function Glyph({ part }) {
  if (part === "down" || part === "unknown") return html`<${StateIcon} state=${part} />`;
  return html`<i class="seat ${part}"></i>`;
}

/** @param {{groups: Raft[], title: string}} props */
export function Matrix({ groups, title }) {
  const [filter, setFilter] = useState("");
  const [ref, width] = useWidth();
  const members = [...new Set(groups.flatMap((group) => (group.members ?? []).map(({ name }) => name)))].sort(byName);
  const matching = groups
    .filter(({ group }) => group.toLowerCase().includes(filter.trim().toLowerCase()))
    .sort((a, b) => gravity(b) - gravity(a) || byGroup(a, b));
  const shown = matching.slice(0, mostGroups);
  const many = groups.length > rowsInTable;
  const fitting = Math.max(1, Math.floor(width / (tablePixels + memberPixels * members.length)));
  const count = Math.min(fitting, Math.ceil(shown.length / rowsInTable));
  const size = Math.ceil(shown.length / count);
  const tables = Array.from({ length: count }, (_, i) => shown.slice(i * size, (i + 1) * size));
  const used = new Set(groups.flatMap((group) => (group.members ?? []).map((member) => partOf(member, group))));
  return html`${
    many &&
    html`<div class="matrix-tools">
        <input type="search" aria-label="Filter the groups of ${title}" placeholder="Filter ${plural(groups.length, "group")}" value=${filter} onInput=${(/** @type {Event} */ event) => setFilter(valueOf(event))} />
        ${[...Map.groupBy(groups, ({ state }) => state)].map(([state, { length }]) => html`<${State} state=${state}>${formatCount(length)} ${state === "ok" ? "OK" : state}<//>`)}
        <span class="muted">${leaderCounts(groups)}</span>
        ${matching.length > shown.length && html`<span class="muted">The worst ${mostGroups} are shown.</span>`}
      </div>`
  }
    <div ref=${ref} class="matrices ${many ? "many" : ""}" role="group" aria-label="Groups of ${title}" tabindex="0">
      ${tables.map((rows) => html`<${Table} groups=${rows} members=${members} brief=${many} />`)}
      ${tables.length === 0 && html`<p class="muted">No group has “${filter}” in its name.</p>`}
    </div>
    <ul class="lanes-legend" aria-label="Key">
      ${Object.entries(parts).map(([part, name]) => used.has(/** @type {keyof typeof parts} */ (part)) && html`<li><${Glyph} part=${part} />${name}</li>`)}
    </ul>`;
}

/** @param {Raft[]} groups */
function leaderCounts(groups) {
  const led = [...Map.groupBy(groups, ({ leader }) => leader ?? "")]
    .filter(([name]) => name)
    .sort(([a], [b]) => byName(a, b));
  return led.map(([name, { length }]) => `${shortName(name)} leads ${length}`).join(" · ");
}

/** @param {{groups: Raft[], members: string[], brief: boolean}} props */
function Table({ groups, members, brief }) {
  const upright = (brief || members.length > fewMembers) && members.some((name) => shortName(name).length > 3);
  return html`<table class="matrix">
    <thead>
      <tr>
        <th scope="col">Group</th>
        ${members.map((name) => html`<th scope="col" class="member ${upright ? "upright" : ""}" title=${name}><span>${shortName(name)}</span></th>`)}
        <th scope="col" class="number">Term</th>
        <th scope="col" class="number">Can lose</th>
        ${!brief && html`<th scope="col" class="why">Verdict</th>`}
      </tr>
    </thead>
    <tbody>
      ${groups.map(
        (group) => html`<tr title=${brief ? group.reason : undefined}>
          <th scope="row">
            <div><${StateIcon} state=${group.state} /><span class="truncate">${group.group}</span><span class="visually-hidden">${group.state}</span></div>
          </th>
          ${members.map((name) => html`<${Cell} group=${group} member=${group.members?.find((member) => member.name === name)} brief=${brief} />`)}
          <td class="number">${group.term ?? "–"}</td>
          <td class="number">${marginOf(group) === 0 ? html`<b class="no-margin">none</b>` : (marginOf(group) ?? "–")}</td>
          ${!brief && html`<td class="why">${[group.reason || "OK", group.leader_hidden && "leader and term are not exposed"].filter(Boolean).join("; ")}</td>`}
        </tr>`,
      )}
    </tbody>
  </table>`;
}

/** @param {{group: Raft, member?: Replica, brief: boolean}} props */
function Cell({ group, member, brief }) {
  if (!member) return html`<td></td>`;
  const part = partOf(member, group);
  const words = [parts[part], member.lag ? `${formatCount(member.lag)} behind` : "", member.note]
    .filter(Boolean)
    .join(", ");
  return html`<td class="member ${member.state === "up" && member.note ? "noted" : ""}" title="${member.name}: ${words}">
    <${Glyph} part=${part} /><span class="visually-hidden">${words}</span>
    ${!brief && member.lag && member.lag >= leastLag ? html`<small aria-hidden="true">−${formatValue(member.lag)}</small>` : null}
  </td>`;
}
