import { Since, State } from "../../components/state.js";
import { Table } from "../../components/table.js";
import { html } from "../../lib/dom.js";
import { formatCount, formatDuration, formatTime, formatValue } from "../../lib/format.js";
import { href } from "../../lib/router.js";

/** @import { Source, Status } from "../../lib/types.js" */

/**
 * Counts are exact, since one dropped packet in a million matters here.
 * @param {number | null} value
 * @param {string} units
 */
const figure = (value, units) =>
  Number.isInteger(value) && !/^(bytes|s|seconds)$/i.test(units)
    ? formatCount(Number(value))
    : formatValue(value, units);

/** @param {{source: Source}} props */
function SourceState({ source: { since, reachable, warnings } }) {
  if (since === null) return html`<${State} state="unknown">First poll<//>`;
  return html`<${State} state=${reachable ? (warnings.length ? "warning" : "ok") : "unreachable"} />`;
}

/** @param {{sources: Source[]}} props */
export function SourceTable({ sources }) {
  const rank = (/** @type {Source} */ { reachable, warnings }) => (reachable ? Number(warnings.length === 0) : -1);
  return html`<${Table} label="Data sources" columns=${["Source", "State", "Address", "Every", "Last good poll", "Took"]} numbersFrom=${3}>
    ${sources
      .toSorted((a, b) => rank(a) - rank(b))
      .map(
        (source) => html`<tr>
        <th scope="row">${source.label}</th>
        <td class="source-state">
          <${SourceState} source=${source} /> <${Since} time=${source.since} />
          ${[source.error, ...source.warnings].map((text) => text && html`<p class="muted">${text}</p>`)}
        </td>
        <td>${source.addresses.map((address) => html`<p class=${address === source.address ? "" : "muted"}>${address}</p>`)}</td>
        <td class="number">${formatDuration(source.step)}</td>
        <td class="number">${source.polled ? formatTime(source.polled, { seconds: true }) : "never"}</td>
        <td class="number">${formatValue(source.reachable ? source.seconds : null, "s")}</td>
      </tr>`,
      )}
  <//>`;
}

/** @param {{stats: Status["stats"]}} props */
export function StatList({ stats }) {
  return html`<dl class="card stats">
    ${stats.map(
      ({ name, help, units, value }) => html`<div>
        <dt>${name}<small>${help.replace(/\.$/, "")}</small></dt>
        <dd class=${value ? "" : "muted"}>${figure(value, units)}</dd>
      </div>`,
    )}
  </dl>`;
}

/** @param {{agents: Status["agents"]}} props */
export function AgentTable({ agents }) {
  return html`<${Table} label="Agents" columns=${["Cluster", "Figure", "Highest on", "Highest", "Total", "Hosts"]} numbersFrom=${3}>
    ${agents.flatMap(({ cluster: c, metrics }) =>
      metrics.map(
        ({ name: m, title, units, hosts, sum, max, max_host: h }) => html`<tr>
          <th scope="row">${c}</th>
          <td><a href=${href({ c, m })}>${title || m}</a></td>
          <td>${max > 0 && html`<a href=${href({ c, h, m })}>${h}</a>`}</td>
          <td class="number">${figure(max, units)}</td>
          <td class="number">${figure(sum, units)}</td>
          <td class="number">${formatCount(hosts)}</td>
        </tr>`,
      ),
    )}
  <//>`;
}
