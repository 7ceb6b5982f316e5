import { Name } from "../components/name.js";
import { html, useMemo, useState } from "../lib/dom.js";
import { formatCount, formatValue } from "../lib/format.js";
import { useStore } from "../lib/store.js";
import { cssColor } from "../lib/theme.js";
import { extentOf, indexAt, latestOf, totalFirst } from "./layers.js";
import { cursor } from "./time-surface.js";

/** @import { Plot, Series } from "./layers.js" */

const foldedEntries = 12;
/** In digits. @type {Record<string, number | undefined>} */
const signWidths = { "%": 1.5, M: 1.4, m: 1.4, ".": 0.45, " ": 0.45, i: 0.45, "/": 0.6 };

/**
 * A unit that is a word is left to the card's heading, unless it is the series' own.
 * @param {number | null} value
 * @param {Series} series
 * @param {string} [units]
 */
const legendText = (value, series, units) => formatValue(value, series.units ?? units, { bare: !series.units });

/**
 * Room for any of a series' values, so that the legend keeps still while the cursor moves.
 * @param {Series} series
 * @param {string} [units]
 */
function valueWidth(series, units) {
  const { low, high } = extentOf([series.values]);
  const texts = [low, high, high * 0.937].map((value) => legendText(value, series, units));
  const digitsWide = (/** @type {string} */ text) => [...text].reduce((sum, sign) => sum + (signWidths[sign] ?? 1), 0);
  return `${Math.max(...texts.map(digitsWide))}ch`;
}

/**
 * A sample of how a series is drawn.
 * @param {{series: Pick<Series, "color" | "type" | "dashed">}} props
 */
export function Swatch({ series }) {
  const shape = series.dashed ? "dashed" : (series.type ?? "line");
  return html`<span class="swatch ${shape}" style=${{ color: cssColor(series.color) }}></span>`;
}

/**
 * The series, with their values at the cursor or else at the end. A click shows one alone; with Shift or Ctrl it
 * hides or shows just that one.
 * @param {{plot: Plot, hidden: Set<string>, onHide: (labels: Set<string>) => void}} props
 */
export function Legend({ plot, hidden, onHide }) {
  const time = useStore(cursor);
  const [unfolded, setUnfolded] = useState(false);
  const entries = useMemo(
    () => totalFirst(plot.series).slice(0, unfolded ? undefined : foldedEntries),
    [plot, unfolded],
  );
  const widths = useMemo(() => entries.map((series) => valueWidth(series, plot.units)), [entries]);
  const more = plot.series.length - foldedEntries;

  /** @param {MouseEvent} event @param {string} label */
  function choose(event, label) {
    const labels = plot.series.map((series) => series.label);
    if (event.shiftKey || event.ctrlKey || event.metaKey) {
      return onHide(new Set(labels.filter((other) => hidden.has(other) !== (other === label))));
    }
    const alone = labels.every((other) => hidden.has(other) !== (other === label));
    onHide(new Set(alone ? [] : labels.filter((other) => other !== label)));
  }

  return html`<div class="legend">
    ${entries.map((series, i) => {
      const value = time === null ? latestOf(series, plot.step) : series.values[indexAt(plot, time)];
      return html`<button
        type="button"
        aria-pressed=${!hidden.has(series.label)}
        onClick=${(/** @type {MouseEvent} */ event) => choose(event, series.label)}
      >
        <${Swatch} series=${series} />
        <${Name} text=${series.label} />
        <b style=${{ width: widths[i] }}>${legendText(value, series, plot.units)}</b>
      </button>`;
    })}
    ${
      more > 0 &&
      html`<button type="button" class="link" onClick=${() => setUnfolded(!unfolded)}>
      ${unfolded ? "Show fewer" : `${formatCount(more)} more`}
    </button>`
    }
  </div>`;
}
