// Events on graphs: a line for a moment, a band for a span.
import { html } from "../lib/dom.js";
import { formatSpan, formatTime } from "../lib/format.js";

/**
 * @typedef {object} Mark
 * @property {number} start
 * @property {number | null} [end]
 * @property {string} summary
 * @property {boolean} [bad] an outage, as opposed to a note
 */

/** More than this would hide the graph, and say nothing that the events page does not. */
const mostMarks = 60;
/** How near to a line, as a share of the range, the pointer must be. */
const reach = 0.012;

/** @param {{marks: Mark[], range: {start: number, end: number}}} props */
export function Marks({ marks, range: { start, end } }) {
  const share = (/** @type {number} */ time) => Math.min(Math.max((time - start) / (end - start), 0), 1);
  return marks
    .filter((mark) => mark.start <= end && (mark.end ?? mark.start) >= start)
    .slice(-mostMarks)
    .map((mark) => {
      const [left, right] = [share(mark.start), share(mark.end ?? mark.start)];
      const style = { left: `${left * 100}%`, width: `${(right - left) * 100}%` };
      return html`<div class="mark ${mark.bad ? "bad" : ""} ${mark.start < start ? "open" : ""}" style=${style}></div>`;
    });
}

/**
 * The events at a time, for a tooltip.
 * @param {{marks: Mark[], range: {start: number, end: number}, time: number}} props
 */
export function MarkNotes({ marks, range, time }) {
  const slack = (range.end - range.start) * reach;
  const near = marks.filter((mark) => time >= mark.start - slack && time <= (mark.end ?? mark.start) + slack);
  return [
    near.slice(0, 4).map(
      (mark) => html`<p class="mark-note ${mark.bad ? "bad" : ""}">
        ${mark.summary} <span class="muted">${mark.end ? formatSpan(mark.start, mark.end) : formatTime(mark.start)}</span>
      </p>`,
    ),
    near.length > 4 && html`<p class="muted">and ${near.length - 4} more events</p>`,
  ];
}
