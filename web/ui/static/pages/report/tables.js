import { State } from "../../components/state.js";
import { Table } from "../../components/table.js";
import { html } from "../../lib/dom.js";
import { formatCount, formatDuration, formatTime } from "../../lib/format.js";
import { spanParams } from "../../lib/range.js";
import { href } from "../../lib/router.js";

/**
 * @typedef {{mean: number | null, p95: number | null}} Use
 * @typedef {{cluster: string, hosts: number, step: number, cpu: Use, memory: Use, gpu: Use, core_hours: number | null,
 *   core_hours_used: number | null, gpu_hours: number | null, gpu_hours_used: number | null,
 *   idlest: {host: string, cpu: number, hours: number}[], availability: number | null, unwatched_seconds: number,
 *   host_hours: {up: number, down: number, maintenance: number, unwatched: number}}} ClusterReport
 * @typedef {{cluster: string, instance: string, availability: number | null, degraded_seconds: number, outage_seconds: number,
 *   unwatched_seconds: number, incident_count: number,
 *   incidents: {start: number, end: number, state: string, reason: string, outage_seconds: number}[]}} SystemReport
 * @typedef {{from: number, to: number, clusters: ClusterReport[], systems: SystemReport[]}} Report
 */

const unknown = "–";
const marginSeconds = 600;

/** @param {number | null} value */
const share = (value) => (value === null ? unknown : `${value.toFixed(1)}%`);

/** Rounds down, so that only a perfect record shows as 100%. @param {number | null} value */
const availability = (value) => (value === null ? unknown : `${Math.floor(value * 1000 + 1e-6) / 1000}%`);

/** @param {number} value */
const hours = (value) => (value >= 100 || value === 0 ? formatCount(value) : value.toFixed(value < 1 ? 2 : 1));

/** @param {number} seconds */
const duration = (seconds) => (seconds ? formatDuration(seconds) : html`<span class="muted">none</span>`);

/** @param {number | null} used @param {number | null} all */
const usedOf = (used, all) =>
  used === null || all === null ? unknown : html`${hours(used)} <span class="muted">of ${hours(all)}</span>`;

/** @param {Use} use */
const meanAndPeak = ({ mean, p95 }) =>
  mean === null ? unknown : html`<b>${share(mean)}</b> <span class="muted">· ${share(p95)}</span>`;

/** @param {unknown[]} cells */
const numbers = (cells) => cells.map((cell) => html`<td class="number">${cell}</td>`);

/** @param {{report: Report}} props */
export function UseTable({ report: { clusters, from, to } }) {
  const gpus = clusters.some(({ gpu }) => gpu.mean !== null);
  const columns = ["Cluster", "Hosts", "CPU", "Memory", "Core-hours used", ...(gpus ? ["GPU", "GPU-hours used"] : [])];
  return html`<${Table} label="Use" columns=${columns} numbersFrom=${1}>
    ${clusters.map(
      (c) => html`<tr>
        <th scope="row"><a href=${href({ c: c.cluster, ...spanParams(from, to) })}>${c.cluster}</a></th>
        ${numbers([formatCount(c.hosts), meanAndPeak(c.cpu), meanAndPeak(c.memory), usedOf(c.core_hours_used, c.core_hours)])}
        ${gpus && numbers([meanAndPeak(c.gpu), usedOf(c.gpu_hours_used, c.gpu_hours)])}
      </tr>`,
    )}
  <//>`;
}

/** @param {{report: Report}} props */
export function AvailabilityTable({ report: { clusters } }) {
  const columns = [
    "Cluster",
    "Availability",
    "Host-hours up",
    "Down",
    "In maintenance",
    "Unseen",
    "Cluster not watched",
  ];
  return html`<${Table} label="Availability of hosts" columns=${columns} numbersFrom=${1}>
    ${clusters.map(
      ({ cluster, host_hours: { up, down, maintenance, unwatched }, ...c }) => html`<tr>
        <th scope="row">${cluster}</th>
        ${numbers([html`<b>${availability(c.availability)}</b>`, ...[up, down, maintenance, unwatched].map(hours), duration(c.unwatched_seconds)])}
      </tr>`,
    )}
  <//>`;
}

/** @param {{report: Report}} props */
export function SystemTable({ report: { systems } }) {
  const columns = ["System", "Cluster", "Availability", "Not serving", "Degraded", "Incidents", "Not watched"];
  return html`<${Table} label="Availability of grid systems" columns=${columns} numbersFrom=${2}>
    ${systems.map(
      (s) => html`<tr>
        <th scope="row">${s.instance}</th>
        <td>${s.cluster}</td>
        ${numbers([
          html`<b>${availability(s.availability)}</b>`,
          ...[s.outage_seconds, s.degraded_seconds].map(duration),
          formatCount(s.incident_count),
          duration(s.unwatched_seconds),
        ])}
      </tr>`,
    )}
  <//>`;
}

/** @param {{report: Report}} props */
export function IncidentTable({ report: { systems } }) {
  const incidents = systems
    .flatMap(({ cluster, instance, incidents: own }) => own.map((incident) => ({ cluster, instance, ...incident })))
    .sort((a, b) => a.start - b.start);
  return html`<${Table} label="Incidents" columns=${["Began", "System", "At worst", "Why", "Lasted", "Not serving"]} numbersFrom=${4}>
    ${incidents.map(
      ({ cluster, instance, start, end, state, reason, outage_seconds: outage }) => html`<tr>
        <th scope="row">
          <a href=${href({ page: "health", c: cluster, ...spanParams(start - marginSeconds, end + marginSeconds) })}>${formatTime(start)}</a>
        </th>
        <td>${instance} <span class="muted">in ${cluster}</span></td>
        <td><${State} state=${state} /></td>
        <td>${reason}</td>
        ${numbers([end - start, outage].map(duration))}
      </tr>`,
    )}
  <//>`;
}

/** @param {{report: Report}} props */
export function IdleTable({ report: { clusters, from, to } }) {
  return html`<${Table} label="Idlest hosts" columns=${["Cluster", "Hosts"]} numbersFrom=${2}>
    ${clusters.map(
      ({ cluster: c, idlest }) => html`<tr>
        <th scope="row">${c}</th>
        <td><ul class="idle-hosts">
          ${idlest.map(
            ({ host: h, cpu, hours: measured }) => html`<li title="Measured for ${hours(measured)} hours">
              <a href=${href({ c, h, ...spanParams(from, to) })}>${h}</a> <span class="muted">${share(cpu)}</span>
            </li>`,
          )}
        </ul></td>
      </tr>`,
    )}
  <//>`;
}
