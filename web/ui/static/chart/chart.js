import { useRange } from "../lib/clock.js";
import { html, px, useLayoutEffect, useMemo, useRef, useState } from "../lib/dom.js";
import { formatCount, formatTime, formatValue } from "../lib/format.js";
import { useTheme } from "../lib/theme.js";
import { useWidth } from "../lib/use-layout.js";
import { drawPlot, margin } from "./draw.js";
import { indexAt, timeAt } from "./layers.js";
import { Legend, Swatch } from "./legend.js";
import { MarkNotes, Marks } from "./marks.js";
import { TimeAxis } from "./time-axis.js";
import { TimeSurface } from "./time-surface.js";

/** @import { Plot } from "./layers.js" */
/** @import { Mark } from "./marks.js" */
/** @import { Point } from "./time-surface.js" */

const tooltipRows = 10;

/**
 * The values at a time: all of a few series, or the largest of many.
 * @param {{plot: Plot, time: number}} props
 */
function Readout({ plot, time }) {
  const index = indexAt(plot, time);
  const rows = plot.series.map((series) => ({ series, value: series.values[index] ?? null }));
  const known = rows.filter(({ value }) => value !== null).length;
  if (rows.length > tooltipRows) rows.sort((a, b) => (b.value ?? -Number.MAX_VALUE) - (a.value ?? -Number.MAX_VALUE));
  return html`<b>${formatTime(timeAt(plot, index), { seconds: plot.step < 60 })}</b>
    ${
      known === 0
        ? html`<p class="muted">No data</p>`
        : rows.slice(0, tooltipRows).map(
            ({ series, value }) => html`<p class="readout">
            <${Swatch} series=${series} /><span class="truncate">${series.label}</span>
            <b>${formatValue(value, plot.units)}</b>
          </p>`,
          )
    }
    ${known > 0 && rows.length > tooltipRows && html`<p class="muted">and ${formatCount(rows.length - tooltipRows)} lower</p>`}`;
}

/**
 * A graph over time, with its axes, events and legend.
 * @param {object} props
 * @param {Plot} props.plot keep its identity between renders, or it is drawn again
 * @param {string} props.label
 * @param {number} [props.height] of the drawing, in pixels
 * @param {Mark[]} [props.marks]
 * @param {{start: number, end: number}} [props.range] another than the page's
 * @param {boolean} [props.legend]
 * @param {(point: Point) => void} [props.onPick]
 */
export function Chart({ plot, label, height = 140, marks = [], range, legend = true, onPick }) {
  const pageRange = useRange();
  const { start, end } = range ?? pageRange;
  const theme = useTheme();
  const [ref, width] = useWidth();
  const target = useRef(/** @type {HTMLElement | null} */ (null));
  const [hidden, setHidden] = useState(/** @type {Set<string>} */ (new Set()));
  const shown = useMemo(() => {
    const series = plot.series.filter((one) => !hidden.has(one.label));
    return series.length ? { ...plot, series } : plot;
  }, [plot, hidden]);
  const empty = useMemo(() => plot.series.every(({ values }) => values.every((value) => value === null)), [plot]);

  useLayoutEffect(() => {
    if (width <= margin.left || empty) return;
    const drawing = drawPlot(/** @type {HTMLElement} */ (target.current), shown, { start, end, width, height });
    return () => drawing.destroy();
  }, [shown, start, end, width, height, theme]);

  const tooltip = (/** @type {Point} */ { time }) =>
    html`<${Readout} plot=${shown} time=${time} /><${MarkNotes} marks=${marks} range=${{ start, end }} time=${time} />`;
  return html`<div ref=${ref} class="chart">
    <div class="chart-plot" style=${{ height: px(height) }}>
      <div ref=${target} class="chart-drawing"></div>
      <div class="chart-area" style=${{ inset: `${margin.top}px 0 ${margin.bottom}px ${margin.left}px` }}>
        ${empty && html`<p class="chart-empty">No data in this range</p>`}
        <${Marks} marks=${marks} range=${{ start, end }} />
        <${TimeSurface} label=${label} range=${range} tooltip=${tooltip} onPick=${onPick} />
      </div>
    </div>
    <div style=${{ marginLeft: px(margin.left) }}><${TimeAxis} range=${range} /></div>
    ${legend && html`<${Legend} plot=${plot} hidden=${hidden} onHide=${setHidden} />`}
  </div>`;
}
