import { useRange } from "../lib/clock.js";
import { html } from "../lib/dom.js";
import { formatCount, formatSpan, formatTime, formatValue } from "../lib/format.js";
import { Notice } from "./feedback.js";
import { Figures } from "./page.js";
import { State } from "./state.js";

/** @import { Totals } from "../lib/types.js" */

/**
 * One figure as a percentage of another, if both are known.
 * @param {number | null} part
 * @param {number | null} whole
 */
export const percentOf = (part, whole) => (part !== null && whole ? (100 * part) / whole : null);

/** @param {number | null} percent */
export const wholePercent = (percent) => (percent === null ? "–" : `${Math.round(percent)}%`);

/**
 * The totals of a grid or cluster: the present's, or the means over a past range.
 * @param {{totals: Totals, unreachable?: number, heard?: boolean, fault?: string}} props unreachable counts hosts of which nothing is known
 */
export function TotalFigures({ totals, unreachable = 0, heard = true, fault }) {
  const { past, start, end } = useRange();
  const load = (/** @type {number | null} */ value) => wholePercent(percentOf(value, totals.load_cpus));
  const others = html`${totals.down > 0 && html`<${State} state="down">${formatCount(totals.down)} down<//>`}
  ${unreachable > 0 && html`<${State} state="unreachable">${formatCount(unreachable)} unreachable<//>`}`;
  const figures = [
    {
      label: past ? `Hosts up at ${formatTime(end)}` : "Hosts up",
      value: heard ? formatCount(totals.up) : "–",
      note: others,
    },
    {
      label: "CPU busy",
      value: wholePercent(totals.cpu_percent),
      note: totals.cpus && `of ${formatCount(totals.cpus)} CPUs`,
    },
    {
      label: "Load per CPU",
      value: load(totals.load_one),
      note: `5 min ${load(totals.load_five)} · 15 min ${load(totals.load_fifteen)}`,
    },
    {
      label: "Memory used",
      value: wholePercent(percentOf(totals.mem_used, totals.mem_measured)),
      note: totals.mem_total && `of ${formatValue(totals.mem_total, "B")}`,
    },
    {
      label: "Network in",
      value: formatValue(totals.bytes_in, "B/s"),
      note: `out ${formatValue(totals.bytes_out, "B/s")}`,
    },
  ];
  return html`${past && html`<h2>Averages over ${formatSpan(start, end)}</h2>`}
    ${fault && html`<${Notice}>Some figures are unknown: ${fault}<//>`}
    <${Figures} figures=${figures} />`;
}
