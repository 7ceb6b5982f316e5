// A graph of one series that is light enough to show by the hundred.
import { useRange } from "../lib/clock.js";
import { html, px } from "../lib/dom.js";
import { formatTime, formatValue } from "../lib/format.js";
import { color } from "../lib/theme.js";
import { Canvas } from "./canvas.js";
import { indexAt, timeAt } from "./layers.js";
import { TimeSurface } from "./time-surface.js";

/** @import { Values } from "./layers.js" */
/** @import { Children } from "../lib/dom.js" */
/** @import { Point } from "./time-surface.js" */

/**
 * Paints each unbroken run of values as a line over a tint.
 * @param {CanvasRenderingContext2D} context
 * @param {Values} values
 * @param {(index: number) => number} x
 * @param {(value: number) => number} y
 * @param {number} floor
 */
function paintRuns(context, values, x, y, floor) {
  const [line, area] = [new Path2D(), new Path2D()];
  values.forEach((value, i) => {
    if (value === null) return;
    if (values[i - 1] == null) {
      line.moveTo(x(i) - 0.5, y(value));
      area.moveTo(x(i), floor);
    }
    line.lineTo(x(i), y(value));
    area.lineTo(x(i), y(value));
    if (values[i + 1] == null) area.lineTo(x(i), floor);
  });
  context.fill(area);
  context.stroke(line);
}

/**
 * @param {object} props
 * @param {{start: number, step: number, units: string}} props.rows how the values are timed
 * @param {Values} props.values
 * @param {{min: number, max: number}} props.axis
 * @param {number} props.width
 * @param {number} props.height
 * @param {string} props.label
 * @param {string} [props.stroke] a colour token
 * @param {{start: number, end: number}} [props.range] another than the page's
 * @param {() => void} [props.onPick]
 * @param {Children} [props.children] lies over the drawing
 */
export function Spark({ rows, values, axis, width, height, label, stroke = "--series-1", range, onPick, children }) {
  const pageRange = useRange();
  const { start, end } = range ?? pageRange;

  /** @param {CanvasRenderingContext2D} context */
  function paint(context) {
    const x = (/** @type {number} */ i) => ((timeAt(rows, i) - start) / (end - start)) * width;
    const y = (/** @type {number} */ value) => height - 1 - ((value - axis.min) / (axis.max - axis.min)) * (height - 2);
    context.fillStyle = color("--border");
    context.fillRect(0, height - 1, width, 1);
    Object.assign(context, { fillStyle: color(stroke, 0.16), strokeStyle: color(stroke), lineWidth: 1.25 });
    Object.assign(context, { lineJoin: "round", lineCap: "round" });
    paintRuns(context, values, x, y, y(Math.max(axis.min, 0)));
  }

  /** @param {Point} point */
  function tooltip({ time }) {
    const index = indexAt(rows, time);
    return html`<p class="readout">
      ${formatTime(timeAt(rows, index))} <b>${values[index] == null ? "No data" : formatValue(values[index], rows.units)}</b>
    </p>`;
  }

  return html`<div class="spark" style=${{ height: px(height) }}>
    <${Canvas} width=${width} height=${height} deps=${[values, axis.min, axis.max, start, end, stroke]} paint=${paint} />
    ${children}
    <${TimeSurface} label=${label} range=${range} tooltip=${tooltip} onPick=${onPick} focusable=${false} />
  </div>`;
}
