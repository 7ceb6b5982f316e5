// How each kind of lane is drawn. A state has a fill, a pattern and its words, so colour is never the only signal.
import { toneOf } from "../../components/state.js";
import { formatDuration, formatValue } from "../../lib/format.js";
import { color } from "../../lib/theme.js";
import { gravity, runs, shortName, spanAt } from "./model.js";

/** @import { Span } from "./model.js" */

/**
 * @typedef {object} Brush
 * @property {CanvasRenderingContext2D} context
 * @property {(time: number) => number} x
 * @property {number} width
 * @property {number} top
 * @property {number} height
 */

/** An outage of a second is still this wide. */
const leastPixels = 3;
const textInset = 7;
/** The least height that has room for words. */
const textPixels = 12;
const hatchPixels = 6;

/**
 * A span's left edge and width, kept inside the lane.
 * @param {Brush} brush
 * @param {Span} span
 */
function place({ x, width }, span, least = 1) {
  const size = Math.max(Math.round(x(span.end)) - Math.round(x(span.start)), least);
  return [Math.min(Math.round(x(span.start)), width - size), size];
}

/**
 * Writes the first of the texts that fits.
 * @param {Brush} brush
 * @param {number[]} place left and width
 * @param {(string | undefined)[]} texts
 * @param {{ink?: string, ground?: string}} [colors] ground clears a pattern from behind the text
 */
function write({ context, top, height }, [left, size], texts, { ink = "--text", ground } = {}) {
  if (height < textPixels || size < 3 * textInset) return;
  const text = texts.find((words) => words && context.measureText(words).width + 2 * textInset <= size);
  if (!text) return;
  if (ground) {
    context.fillStyle = color(ground);
    context.fillRect(left, top, context.measureText(text).width + 2 * textInset, height);
  }
  context.fillStyle = color(ink);
  context.textBaseline = "middle";
  context.fillText(text, left + textInset, top + height / 2 + 0.5);
}

/**
 * @param {Brush} brush
 * @param {number[]} place
 * @param {string} stroke
 * @param {number} slant 1 or -1, or 0 for upright
 */
function hatch({ context, top, height }, [left, size], stroke, slant) {
  if (size < hatchPixels) return;
  context.save();
  context.beginPath();
  context.rect(left, top, size, height);
  context.clip();
  context.beginPath();
  for (let at = left - height; at < left + size + height; at += hatchPixels) {
    context.moveTo(at + 0.5, top + height);
    context.lineTo(at + 0.5 + slant * height, top);
  }
  context.strokeStyle = stroke;
  context.stroke();
  context.restore();
}

/**
 * @param {Brush} brush
 * @param {Span[]} spans
 * @param {(span: Span) => (string | undefined)[]} wordsOf from the longest to the shortest
 */
export function paintStates(brush, spans, wordsOf) {
  const { context, top, height } = brush;
  const joined = runs(spans, (span) => span.state + wordsOf(span)[0]);
  for (const span of joined.sort((a, b) => gravity(a) - gravity(b))) {
    const tone = toneOf(span.state);
    const at = place(brush, span, tone === "ok" ? 1 : leastPixels);
    const fill = (/** @type {string} */ style, y = top, tall = height, size = at[1]) => {
      context.fillStyle = style;
      context.fillRect(at[0], y, size, tall);
    };
    fill(color("--surface"));
    if (tone === "ok") {
      fill(color("--ok", height < textPixels ? 0.3 : 0.16));
      write(brush, at, wordsOf(span), { ink: "--ok-text" });
    } else if (tone === "warn") {
      fill(color("--warn", height < textPixels || at[1] < 2 * hatchPixels ? 1 : 0.36));
      fill(color("--warn"), top + height - 2, 2);
      fill(color("--warn"), top, height, 2);
      write(brush, at, wordsOf(span));
    } else if (tone === "hushed") {
      fill(color("--accent", at[1] < 2 * hatchPixels ? 1 : 0.2));
      fill(color("--accent"), top, 2);
      fill(color("--accent"), top, height, 2);
      write(brush, at, wordsOf(span));
    } else if (tone === "unknown") {
      fill(at[1] < hatchPixels ? color("--unknown", 0.6) : color("--unknown-soft"));
      hatch(brush, at, color("--unknown", 0.55), -1);
      write(brush, at, wordsOf(span), { ink: "--unknown-text", ground: "--unknown-soft" });
    } else {
      const solid = `--health-${tone}`;
      fill(color(solid));
      hatch(brush, at, color("white", 0.35), tone === "split" ? 0 : 1);
      write(brush, at, wordsOf(span), { ink: "white", ground: solid });
    }
  }
}

/**
 * @param {Brush} brush
 * @param {Span[]} spans
 * @param {(name: string) => string} colorOf
 */
export function paintLeaders(brush, spans, colorOf) {
  const { context, top, height } = brush;
  for (const span of runs(spans, ({ leader, term }) => leader && `${leader} ${term}`)) {
    const [name, at] = [span.leader ?? "", place(brush, span)];
    context.fillStyle = color(colorOf(name), 0.34);
    context.fillRect(at[0], top, at[1], height);
    const words = [span.term === undefined ? undefined : `${shortName(name)} · term ${span.term}`, shortName(name)];
    write(brush, at, words);
  }
}

/**
 * Draws a thin line along the time that the spans cover, to carry the eye across a lane that is mostly empty.
 * @param {Brush} brush
 * @param {Span[]} spans
 */
export function paintRule(brush, spans) {
  brush.context.fillStyle = color("--border");
  for (const span of runs(spans, () => true)) {
    const [left, size] = place(brush, span);
    brush.context.fillRect(left, Math.floor(brush.top + brush.height / 2), size, 1);
  }
}

/**
 * Draws a diamond at each election.
 * @param {Brush} brush
 * @param {Span[]} spans
 */
export function paintElections(brush, spans) {
  for (const span of spans) if (span.elections) paintSign(brush, span.start, [0, -4.5, 4.5, 0, 0, 4.5, -4.5, 0]);
}

/**
 * Draws a triangle at each reboot.
 * @param {Brush} brush
 * @param {number[]} times
 */
export function paintReboots(brush, times) {
  for (const time of times) paintSign(brush, time, [0, -5, 5, 4, -5, 4]);
}

/**
 * @param {Brush} brush
 * @param {number} time
 * @param {number[]} corners x and y in turn
 */
function paintSign({ context, x, top, height }, time, corners) {
  context.beginPath();
  for (let i = 0; i < corners.length; i += 2) context.lineTo(x(time) + corners[i], top + height / 2 + corners[i + 1]);
  context.closePath();
  context.lineWidth = 2;
  context.strokeStyle = color("--surface");
  context.stroke();
  context.lineWidth = 1;
  context.fillStyle = color("--text");
  context.fill();
}

/**
 * Draws a figure as steps, up to its highest in the range. Where it is unknown there is no line.
 * @param {Brush} brush
 * @param {Span[]} spans
 * @param {(span: Span) => number | undefined} figureOf
 * @param {number} least any less is drawn as none
 */
export function paintFigure(brush, spans, figureOf, least) {
  const { context, top, height, width } = brush;
  const joined = runs(spans, figureOf);
  const peak = joined.reduce((a, b) => ((figureOf(b) ?? 0) > (figureOf(a) ?? 0) ? b : a), joined[0]);
  const highest = (peak && figureOf(peak)) ?? 0;
  for (const span of joined) {
    const figure = (figureOf(span) ?? 0) < least ? 0 : (figureOf(span) ?? 0);
    const [left, size] = place(brush, span, figure ? leastPixels : 1);
    const tall = Math.max(figure ? 2 : 1, Math.round((figure / Math.max(highest, least)) * height));
    context.fillStyle = figure ? color("--series-limit", 0.75) : color("--border-strong");
    context.fillRect(left, top + height - tall, size, tall);
  }
  if (highest < least)
    return peak && write(brush, [place(brush, joined[0])[0], width], [`under ${least}`], { ink: "--text-muted" });
  const busy = runs(spans, (span) => ((figureOf(span) ?? 0) >= least ? true : undefined));
  annotate(brush, spanAt(busy, peak.start) ?? peak, `up to ${formatValue(highest)}`);
}

/**
 * Writes beside a span, on the side that has room.
 * @param {Brush} brush
 * @param {Span} span
 * @param {string} text
 */
function annotate(brush, span, text) {
  const room = brush.context.measureText(text).width + 2 * textInset + 1;
  const [left, size] = place(brush, span, leastPixels);
  const x = left + size + room <= brush.width ? left + size : Math.max(left - room, 0);
  write(brush, [x, room], [text], { ink: "--text-muted", ground: x === 0 ? "--surface" : undefined });
}

/**
 * Marks when backups were missing, and says for how long at most.
 * @param {Brush} brush
 * @param {Span[]} spans
 */
export function paintBackups(brush, spans) {
  const exposed = runs(spans, ({ backups }) => backups && true).map((span) => ({ ...span, state: "degraded" }));
  const longest = exposed.reduce((a, b) => (b.end - b.start > a.end - a.start ? b : a));
  const length = formatDuration(longest.end - longest.start);
  paintStates(brush, exposed, () => []);
  annotate(brush, longest, longest.mixed ? "missing at times" : `missing for ${length}`);
}

/**
 * Stacks each member's share of the partitions.
 * @param {Brush} brush
 * @param {Span[]} spans
 * @param {string[]} members from top to bottom
 * @param {(name: string) => string} colorOf
 */
export function paintOwnership(brush, spans, members, colorOf) {
  const sum = (/** @type {Span} */ span) => Object.values(span.owned ?? {}).reduce((a, b) => a + b, 0);
  for (const span of runs(spans, ({ owned }) => JSON.stringify(owned))) {
    const at = place(brush, span);
    // Partitions without an owner leave room at the top.
    const most = Math.max(sum(span), span.total ?? 0, 1);
    let top = brush.top + brush.height * (1 - sum(span) / most);
    for (const name of members) {
      const owned = span.owned?.[name] ?? 0;
      const height = (owned / most) * brush.height;
      brush.context.fillStyle = color(colorOf(name), 0.34);
      brush.context.fillRect(
        at[0],
        Math.round(top),
        at[1],
        Math.round(top + height) - Math.round(top) - Number(height > 3),
      );
      write({ ...brush, top, height }, at, [`${shortName(name)} · ${formatValue(owned)}`, shortName(name)]);
      top += height;
    }
  }
}
