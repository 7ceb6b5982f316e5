// The span of time that a page shows, as its query string gives it.
import { DAY, HOUR, MINUTE, isRelative, longestRange, parseLength, parseTime } from "./calendar.js";

/** @import { Params } from "./query.js" */

/**
 * @typedef {object} Range
 * @property {number} start
 * @property {number} end
 * @property {boolean} live it follows the clock
 * @property {boolean} past it ends before the present
 * @property {string} preset the preset's name, or "" for a custom range
 * @property {string} key the same for as long as the user has asked for the same range
 * @property {string} [problem] why the query's own range could not be used
 */

/** ganglia-web's presets, with its lengths for a month and a year. */
export const presets = [
  { name: "hour", short: "1h", label: "Last hour", seconds: HOUR },
  { name: "2hr", short: "2h", label: "Last 2 hours", seconds: 2 * HOUR },
  { name: "4hr", short: "4h", label: "Last 4 hours", seconds: 4 * HOUR },
  { name: "day", short: "1d", label: "Last day", seconds: DAY },
  { name: "week", short: "1w", label: "Last week", seconds: 7 * DAY },
  { name: "month", short: "4w", label: "Last 4 weeks", seconds: 28 * DAY },
  { name: "year", short: "1y", label: "Last year", seconds: 364 * DAY },
];

/** Pages that look further back than an hour unless told otherwise. */
const usualPresets = new Map([
  ["health", "day"],
  ["alerts", "day"],
  ["events", "week"],
]);

/**
 * @param {string | undefined} name a preset, or a length such as "90m"; anything else means the last hour
 * @param {number} now
 * @returns {Range}
 */
export function presetRange(name, now) {
  const length = parseLength(name ?? "") ?? HOUR;
  const preset = presets.find(({ seconds }) => seconds === length)?.name ?? "";
  return { start: now - length, end: now, live: true, past: false, preset, key: preset || `${length}s` };
}

/**
 * @param {URLSearchParams} query
 * @param {number} now
 * @param {string} zone
 * @returns {Range}
 */
export function readRange(query, now, zone) {
  const preset = presetRange(query.get("r") ?? usualPresets.get(query.get("page") ?? ""), now);
  const from = query.get("cs") ?? (query.get("r") === "job" ? query.get("jr") : null);
  const to = query.get("ce") ?? "now";
  if (from === null && to === "now") return preset;

  const end = parseTime(to, now, zone);
  if (end === null) return { ...preset, problem: `“${to}” is not a time.` };
  const start = from === null ? end - (preset.end - preset.start) : parseTime(from, now, zone);
  if (start === null) return { ...preset, problem: `“${from}” is not a time.` };
  if (start >= end) return { ...preset, problem: "The range must start before it ends." };
  if (end - start > longestRange) return { ...preset, problem: "The range may be at most 20 years long." };
  const past = end < now;
  return { start, end, live: !past || isRelative(to), past, preset: "", key: `${from}/${to}/${preset.key}/${zone}` };
}

/**
 * The parameters for a typed range. What does not move with the clock becomes Unix seconds, so that the link means
 * the same in every zone and on every day.
 * @param {{cs: string, ce: string}} typed
 * @param {Range} range what they were read as
 * @returns {Params}
 */
export function typedParams({ cs, ce }, { start, end }) {
  const portable = (/** @type {string} */ text, /** @type {number} */ time) =>
    !text.trim() || isRelative(text) ? text.trim() : time;
  return { r: null, jr: null, cs: portable(cs, start), ce: portable(ce, end) };
}

/**
 * The parameters for a fixed span, widened to a minute at least.
 * @param {number} start
 * @param {number} end
 * @returns {Params}
 */
export function spanParams(start, end) {
  const padding = Math.max(0, MINUTE - (end - start)) / 2;
  return { r: null, jr: null, cs: Math.floor(start - padding), ce: Math.ceil(end + padding) };
}

/**
 * @param {string} name
 * @returns {Params}
 */
export const presetParams = (name) => ({ r: name, jr: null, cs: null, ce: null });

/**
 * Moves a range by a share of its length and scales it about its middle. One that would pass the present
 * stops there, and follows the clock again.
 * @param {{start: number, end: number}} range
 * @param {{shift?: number, scale?: number}} change
 * @param {number} now
 * @returns {Params}
 */
export function moveParams({ start, end }, { shift = 0, scale = 1 }, now) {
  const length = Math.round((end - start) * scale);
  const newEnd = (start + end) / 2 + shift * (end - start) + length / 2;
  if (newEnd < now) return spanParams(Math.max(0, newEnd - length), newEnd);
  const preset = presets.find(({ seconds }) => seconds === length);
  return preset ? presetParams(preset.name) : { r: null, jr: null, cs: `-${length}s`, ce: null };
}
