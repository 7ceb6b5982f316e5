// Events on graphs: a line for a moment, a band for a span.
import { html } from "../lib/dom.js";
import { formatSpan, formatTime } from "../lib/format.js";
import { cssColor } from "../lib/theme.js";

/**
 * @typedef {object} Mark
 * @property {number} start
 * @property {number | null} [end] none for a moment; Infinity while it lasts
 * @property {string} summary
 * @property {string} [color] a token or a CSS colour
 */

/** More than this would hide the graph, and say nothing that the events page does not. */
const mostMarks = 60;
/** How near to a line, as a share of the range, the pointer must be. */
const reach = 0.012;

const tint = (/** @type {Mark} */ { color }) => ({ "--mark": cssColor(color ?? "--series-limit") });

/** @param {Mark} mark */
function when({ start, end }) {
  if (end === Infinity) return `since ${formatTime(start)}`;
  return end ? formatSpan(start, end) : formatTime(start);
}

/** @param {{marks: Mark[], range: {start: number, end: number}}} props */
export function Marks({ marks, range: { start, end } }) {
  const share = (/** @type {number} */ time) => Math.min(Math.max((time - start) / (end - start), 0), 1);
  return marks
    .filter((mark) => mark.start <= end && (mark.end ?? mark.start) >= start)
    .slice(-mostMarks)
    .map((mark) => {
      const [left, right] = [share(mark.start), share(mark.end ?? mark.start)];
      const style = { ...tint(mark), left: `${left * 100}%`, width: `${(right - left) * 100}%` };
      return html`<div class="mark ${mark.start < start ? "open" : ""}" style=${style}></div>`;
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
      (mark) => html`<p class="mark-note" style=${tint(mark)}>
        ${mark.summary} <span class="muted">${when(mark)}</span>
      </p>`,
    ),
    near.length > 4 && html`<p class="muted">and ${near.length - 4} more events</p>`,
  ];
}
