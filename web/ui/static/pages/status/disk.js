import { Figures, Section } from "../../components/page.js";
import { Table } from "../../components/table.js";
import { html } from "../../lib/dom.js";
import { formatDuration, formatTime, formatValue } from "../../lib/format.js";
import { href } from "../../lib/router.js";

/**
 * @typedef {{cluster: string, host?: string, history: number, rrds: number}} Share
 * @typedef {{holds: string, total: number, free: number, watched: number, full_at: number}} Disk
 * @typedef {{measured: number, clusters: Share[], hosts: Share[], other: number, disks: Disk[]}} DiskUse
 */

const bytes = (/** @type {number} */ value) => formatValue(value, "bytes");

/** @param {Disk} disk @param {number} now */
function forecast({ watched, full_at: fullAt }, now) {
  if (!watched) return { label: "Full", value: "Not known yet", note: "That takes ten minutes of watching" };
  const note = `at the rate of the last ${formatDuration(watched)}`;
  return { label: "Full", value: fullAt ? `In ${formatDuration(Math.max(fullAt - now, 0))}` : "Not filling", note };
}

/** @param {{label: string, heading: string, shares: Share[]}} props */
function Shares({ label, heading, shares }) {
  return html`<${Table} label=${label} columns=${[heading, "History", "RRD files", "Total"]} numbersFrom=${1}>
    ${shares.map(
      ({ cluster: c, host: h, history, rrds }) => html`<tr>
        <th scope="row"><a href=${href({ c, h })}>${h ?? c}</a> ${h && html`<span class="muted">in ${c}</span>`}</th>
        ${[history, rrds, history + rrds].map((value) => html`<td class="number">${bytes(value)}</td>`)}
      </tr>`,
    )}
  <//>`;
}

/** @param {{use: DiskUse, now: number}} props */
export function DiskSection({ use: { measured, clusters, hosts, other, disks }, now }) {
  const taken = clusters.reduce((sum, { history, rrds }) => sum + history + rrds, other);
  const figures = [
    { label: "Taken", value: bytes(taken), note: `${bytes(other)} is new samples and other state` },
    ...disks.flatMap((disk) => [
      { label: `Free for ${disk.holds}`, value: bytes(disk.free), note: `of ${bytes(disk.total)}` },
      forecast(disk, now),
    ]),
  ];
  return html`<${Section} title="Disk" note="Measured at ${formatTime(measured)}">
    <${Figures} figures=${figures} />
    ${
      clusters.length > 0 &&
      html`<div class="disk-shares">
        <${Shares} label="Disk by cluster" heading="Cluster" shares=${clusters} />
        <${Shares} label="Largest senders" heading="Largest senders" shares=${hosts} />
      </div>`
    }
  <//>`;
}
