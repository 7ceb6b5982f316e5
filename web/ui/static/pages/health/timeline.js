// The lanes, on one time axis and under one cursor.
import { Canvas } from "../../chart/canvas.js";
import { timeTicks } from "../../chart/ticks.js";
import { TimeAxis } from "../../chart/time-axis.js";
import { TimeSurface } from "../../chart/time-surface.js";
import { Icon } from "../../components/icon.js";
import { State } from "../../components/state.js";
import { zone } from "../../lib/clock.js";
import { html, px, useMemo } from "../../lib/dom.js";
import { formatCount, formatDuration, formatTime, plural } from "../../lib/format.js";
import { byName } from "../../lib/pattern.js";
import { setQuery, useQuery } from "../../lib/router.js";
import { useWidth } from "../../lib/use-layout.js";
import { leastLag, marginOf, runs, spanAt } from "./model.js";
import { paintElections, paintReboots, paintStates } from "./paint.js";
import { blocksOf } from "./rows.js";

/** @import { Lanes, Span } from "./model.js" */
/** @import { Brush } from "./paint.js" */
/** @import { Row } from "./rows.js" */
/** @import { Point } from "../../chart/time-surface.js" */
/** @typedef {{start: number, end: number}} Range */

/** How near the pointer must come to a short outage to mean it. */
const reachPixels = 4;
const rowPadding = 2;
const cardPixels = 440;
const mostStretch = 1.35;
const mostOwnersListed = 8;

/**
 * Whether a line parts a row from the one above. Clusters that are a single row each stand close together.
 * @param {Row[]} rows
 * @param {number} i
 */
const startsBlock = (rows, i) =>
  i > 0 &&
  rows[i].level === "cluster" &&
  [rows[i - 1], rows[i + 1] ?? rows[i]].some(({ level }) => level !== "cluster");

/** @param {Row[]} rows @param {number} i */
const gapAbove = (rows, i) => (startsBlock(rows, i) ? 17 : rows[i].level === "system" ? 10 : 0);

/** A few rows are drawn taller, up to a point, to fill the card. @param {Row[]} rows */
function stretched(rows) {
  const total = rows.reduce((sum, { height }) => sum + height, 0);
  const scale = Math.min(Math.max(cardPixels / total, 1), mostStretch);
  return rows.map((row) => ({ ...row, height: Math.round(row.height * scale) }));
}

/** @param {{data: Lanes, overlay: import("./alert-rows.js").Overlay, at: number | null}} props */
export function Timeline({ data, overlay, at }) {
  const query = useQuery();
  const flipped = query.getAll("fold");
  const rows = useMemo(
    () => stretched(blocksOf(data, new Set(flipped), overlay).flat()),
    [data, overlay, String(flipped), query.get("tz")],
  );
  const range = { start: data.from, end: data.to };
  const [ref, width] = useWidth();
  const percent = (/** @type {number} */ time) => `${((time - range.start) / (range.end - range.start)) * 100}%`;

  /** The row and span pointed at, and a second within that span. @param {Point} point */
  function aim({ time, y }) {
    let bottom = 0;
    const row = rows.find(({ height }, i) => (bottom += gapAbove(rows, i) + height) > y);
    const span = row && spanAt(row.spans, time, (reachPixels / width) * (range.end - range.start));
    const [first, last] = span ? [span.start, span.end - 1] : [data.first, data.last - 1];
    return { row, span, time: Math.min(Math.max(Math.floor(time), first), last) };
  }

  const toggle = (/** @type {string} */ key) =>
    setQuery(
      { fold: flipped.includes(key) ? flipped.filter((other) => other !== key) : [...flipped, key] },
      { replace: true },
    );

  return html`<div class="lanes">
    <div class="lanes-axis">
      <div>
        <${TimeAxis} range=${range} />
        ${at !== null && at >= range.start && at <= range.end && html`<b class="lanes-pin" style=${{ left: `clamp(32px, ${percent(at)}, 100% - 32px)` }}>${formatTime(at, { seconds: true })}</b>`}
      </div>
    </div>
    <div class="lanes-body">
      <div class="lanes-grid" aria-hidden="true">
        ${timeTicks(range, width, zone()).map((tick) => html`<i style=${{ left: percent(tick.at) }}></i>`)}
      </div>
      ${rows.map(
        (
          row,
          i,
        ) => html`<div class="lane ${row.level} ${startsBlock(rows, i) ? "parted" : ""}" style=${{ height: px(row.height), marginTop: px(gapAbove(rows, i)) }}>
          <${Label} row=${row} toggle=${toggle} />
          <${Drawing} row=${row} range=${range} width=${width} />
        </div>`,
      )}
      <div ref=${ref} class="lanes-surface">
        ${at !== null && at >= range.start && at <= range.end && html`<div class="lanes-moment" style=${{ left: percent(at) }}></div>`}
        <${TimeSurface}
          label="Health over time. Enter shows the grid as it was at the cursor. The incident list says the same in words."
          range=${range}
          tooltip=${(/** @type {Point} */ point) => html`<${Readout} ...${aim(point)} from=${range.start} />`}
          onPick=${(/** @type {Point} */ point) => setQuery({ at: aim(point).time })}
        />
      </div>
    </div>
    ${data.more_hosts > 0 && html`<p class="lanes-note muted">${plural(data.more_hosts, "more host")} had trouble earlier in this range. Zoom in, or choose a cluster.</p>`}
    <${Legend} />
  </div>`;
}

/** @param {{row: Row, toggle: (key: string) => void}} props */
function Label({ row: { label, title, href, fold }, toggle }) {
  const text = html`<span class="truncate">${label}</span>`;
  if (fold) {
    return html`<button type="button" class="lane-label" title=${title} aria-expanded=${fold.open} onClick=${() => toggle(fold.key)}>
      ${text}<${Icon} name=${fold.open ? "down" : "right"} />
    </button>`;
  }
  return href
    ? html`<a class="lane-label" title=${title} href=${href}>${text}</a>`
    : html`<div class="lane-label" title=${title}>${text}</div>`;
}

/** @param {{row: Pick<Row, "paint" | "height">, range: Range, width: number}} props */
function Drawing({ row, range: { start, end }, width }) {
  const x = (/** @type {number} */ time) => ((time - start) / (end - start)) * width;
  const paint = (/** @type {CanvasRenderingContext2D} */ context) =>
    row.paint?.({ context, x, width, top: rowPadding, height: row.height - 2 * rowPadding });
  return html`<${Canvas} width=${width} height=${row.height} deps=${[row]} paint=${paint} />`;
}

/** @param {Span} span @returns {[string, string | number | undefined][]} */
const factsOf = (span) => [
  ["Hosts up", span.hosts_up],
  ["Hosts down", span.hosts_down],
  ["Leader", span.leader],
  ["Term", span.term?.toString()],
  ["Can lose", marginOf(span)],
  ["Lag", span.lag !== undefined && span.lag < leastLag ? `under ${leastLag}` : span.lag],
  ["Elections just before", span.elections || undefined],
  ["Without owner", span.unavailable || undefined],
  ["Short of backups", span.under_replicated || undefined],
  ["Migrating", span.migrating || undefined],
  ...Object.entries(span.owned ?? {})
    .sort(([a], [b]) => byName(a, b))
    .slice(0, mostOwnersListed),
];

/** @param {Span} span @param {number} from the start of the range */
function extentText({ start, end, mixed }, from) {
  if (mixed) return "at worst; zoom in for each change";
  const length = formatDuration(end - start);
  return start <= from ? `for at least ${length}` : `${length} from ${formatTime(start, { seconds: true })}`;
}

/** @param {{row?: Row, span?: Span, time: number, from: number}} props */
function Readout({ row, span, time, from }) {
  const heading = html`<p class="readout"><span>${row?.title}</span><b>${formatTime(time, { seconds: true })}</b></p>`;
  const whole =
    row &&
    span &&
    spanAt(
      runs(row.spans, ({ state, reason }) => `${state} ${reason}`),
      time,
    );
  if (!span || !whole) return heading;
  return html`${heading}
    <p class="readout">
      <${State} state=${span.state} />
      <span class="muted">${extentText(whole, from)}</span>
    </p>
    ${span.reason && html`<p>${span.reason}</p>`}
    ${factsOf(span).map(
      ([name, value]) =>
        value !== undefined &&
        html`<p class="readout"><span class="muted">${name}</span><b>${typeof value === "number" ? formatCount(value) : value}</b></p>`,
    )}`;
}

/** @param {string} state @returns {(brush: Brush) => void} */
const sample = (state) => (brush) => paintStates(brush, [{ start: 0, end: 1, state }], () => []);

/** @type {{label: string, height: number, paint: (brush: Brush) => void}[]} */
const samples = Object.entries({
  OK: sample("ok"),
  "Degraded or warning": sample("degraded"),
  "Down, unavailable, data loss or critical": sample("unavailable"),
  Split: sample("split"),
  Unknown: sample("unknown"),
  Maintenance: sample("maintenance"),
  Election: (/** @type {Brush} */ brush) => paintElections(brush, [{ start: 0.7, end: 1, state: "ok", elections: 1 }]),
  Reboot: (/** @type {Brush} */ brush) => paintReboots(brush, [0.7]),
}).map(([label, paint]) => ({ label, paint, height: 16 }));

function Legend() {
  return html`<ul class="lanes-legend" aria-label="Legend">
    ${samples.map((row) => html`<li><${Drawing} row=${row} range=${{ start: 0, end: 1 }} width=${18} />${row.label}</li>`)}
  </ul>`;
}
