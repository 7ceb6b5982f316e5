import { Name } from "../components/name.js";
import { useRange } from "../lib/clock.js";
import { html, px, useLayoutEffect, useMemo, useRef } from "../lib/dom.js";
import { formatCount, formatTime, formatValue } from "../lib/format.js";
import { setQuery, useQuery } from "../lib/router.js";
import { useTheme } from "../lib/theme.js";
import { useWidth } from "../lib/use-layout.js";
import { drawPlot, margin, overhang } from "./draw.js";
import { indexAt, layersOf, seriesAt, timeAt, totalFirst } from "./layers.js";
import { Legend, Swatch } from "./legend.js";
import { MarkNotes, Marks } from "./marks.js";
import { hiddenBy, selectionOf, selectionParams } from "./selection.js";
import { TimeAxis } from "./time-axis.js";
import { TimeSurface } from "./time-surface.js";

/** @import { Plot, Series } from "./layers.js" */
/** @import { Mark } from "./marks.js" */
/** @import { Point } from "./time-surface.js" */

const tooltipRows = 10;

/**
 * @param {Series} series
 * @param {number} index
 * @param {string} [units] the plot's
 */
const peaksText = ({ low, high, units: own }, index, units) =>
  [low, high].map((values) => formatValue(values?.[index] ?? null, own ?? units)).join(" to ");

/**
 * The values at a time: all of a few series, or the largest of many and the one being pointed at.
 * @param {{plot: Plot, index: number, pointed?: Series}} props
 */
function Readout({ plot, index, pointed }) {
  const valueOf = (/** @type {Series} */ { values }) => values[index] ?? -Number.MAX_VALUE;
  const time = html`<b>${formatTime(timeAt(plot, index), { seconds: plot.step < 60 })}</b>`;
  if (!pointed) return html`${time}<p class="muted">No data</p>`;
  const hidden = plot.series.length - tooltipRows;
  const ranked = hidden > 0 ? plot.series.toSorted((a, b) => valueOf(b) - valueOf(a)) : plot.series;
  const rows = totalFirst(ranked).slice(0, tooltipRows);
  return html`${time}
    ${(rows.includes(pointed) ? rows : rows.with(-1, pointed)).map(
      (series) =>
        html`<p class="readout ${series === pointed && rows.length > 1 ? "pointed" : ""}">
          <${Swatch} series=${series} /><${Name} text=${series.label} />
          <b>${formatValue(series.values[index], series.units ?? plot.units)}</b>
          ${series.high?.[index] != null && html`<span class="muted">${peaksText(series, index, plot.units)}</span>`}
        </p>`,
    )}
    ${hidden > 0 && html`<p class="muted">and ${formatCount(hidden)} more</p>`}`;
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
 * @param {string} [props.id] names its hidden series in the address, if it is not the page's main graph
 * @param {(point: Point) => void} [props.onPick]
 */
export function Chart({ plot, label, height = 140, marks = [], range, legend = true, id = "", onPick }) {
  const pageRange = useRange();
  const { start, end } = range ?? pageRange;
  const theme = useTheme();
  const [ref, width] = useWidth();
  const target = useRef(/** @type {HTMLElement | null} */ (null));
  const drawing = useRef(/** @type {ReturnType<typeof drawPlot> | null} */ (null));
  const selection = selectionOf(useQuery(), id);
  const labels = useMemo(() => plot.series.map((one) => one.label), [plot]);
  const hidden = useMemo(() => hiddenBy(selection, labels), [JSON.stringify(selection), labels]);
  const setHidden = (/** @type {Set<string>} */ chosen) => setQuery(selectionParams(chosen, labels, id));
  const shown = useMemo(() => ({ ...plot, series: plot.series.filter((one) => !hidden.has(one.label)) }), [hidden]);
  const layers = useMemo(() => layersOf(shown.series), [shown]);
  const empty = useMemo(() => plot.series.every(({ values }) => values.every((value) => value === null)), [plot]);

  useLayoutEffect(() => {
    if (width <= margin.left || empty) return;
    drawing.current = drawPlot(/** @type {HTMLElement} */ (target.current), shown, { start, end, width, height });
    return () => drawing.current?.destroy();
  }, [shown, start, end, width, height, theme]);

  /** @param {Point} point */
  function tooltip({ time, y }) {
    const index = indexAt(shown, time);
    const pointed = seriesAt(layers, index, drawing.current?.posToVal(y, "y") ?? 0);
    return html`<${Readout} plot=${shown} index=${index} pointed=${pointed} />
      <${MarkNotes} marks=${marks} range=${{ start, end }} time=${time} />`;
  }

  return html`<div ref=${ref} class="chart">
    <div class="chart-plot" style=${{ height: px(height) }}>
      <div ref=${target} class="chart-drawing" style=${{ left: px(-overhang) }}></div>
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
