// Where an axis puts its marks, and what they say.
import { DAY, HOUR, MINUTE, fromWallClock, wallClock } from "../lib/calendar.js";
import { clockText, dayText, monthNames } from "../lib/time-text.js";
import { unitFor } from "../lib/units.js";

/** @typedef {{at: number, label: string}} Tick */

const MONTH = 30 * DAY;
const timeSteps = [
  ...[5, 10, 15, 30],
  ...[1, 2, 5, 10, 15, 30].map((n) => n * MINUTE),
  ...[1, 2, 3, 6, 12].map((n) => n * HOUR),
  ...[1, 2, 7, 14].map((n) => n * DAY),
  ...[1, 2, 3, 6, 12, 24, 60, 120, 600].map((n) => n * MONTH),
];
const firstMonday = 4 * DAY;
const labelPixels = 54;

/**
 * Clock readings, as seconds, at every multiple of a step from one reading to another.
 * @param {Date} from
 * @param {Date} to
 * @param {number} step
 */
function* readings(from, to, step) {
  if (step >= MONTH) {
    const months = step / MONTH;
    const first = Math.floor((from.getUTCFullYear() * 12 + from.getUTCMonth()) / months) * months;
    for (let month = first; ; month += months) {
      const reading = Date.UTC(Math.floor(month / 12), month % 12);
      if (!(reading <= to.getTime())) return;
      yield reading / 1000;
    }
  }
  const first = Math.floor((from.getTime() / 1000 - firstMonday) / step) * step + firstMonday;
  for (let reading = first; reading <= to.getTime() / 1000; reading += step) yield reading;
}

/**
 * Marks on round readings of the zone's clock, as many as fit the width.
 * @param {{start: number, end: number}} range
 * @param {number} width in pixels
 * @param {string} zone
 * @returns {Tick[]}
 */
export function timeTicks({ start, end }, width, zone) {
  const step = timeSteps.find((candidate) => (candidate / (end - start)) * width >= labelPixels);
  if (!step) return [];
  const ticks = [];
  for (const reading of readings(wallClock(start, zone), wallClock(end, zone), step)) {
    const at = fromWallClock(reading, zone);
    const wall = new Date(reading * 1000);
    // A reading that the clocks skipped in spring never happened.
    if (at < start || at > end || wallClock(at, zone).getTime() !== wall.getTime()) continue;
    let label = reading % DAY === 0 ? dayText(wall) : clockText(wall, step < MINUTE);
    if (step >= MONTH) label = wall.getUTCMonth() ? monthNames[wall.getUTCMonth()] : String(wall.getUTCFullYear());
    ticks.push({ at, label });
  }
  return ticks;
}

/**
 * An axis that holds low to high, with marks that are round in the unit they are shown in.
 * @param {{low: number, high: number, min?: number | null, max?: number | null}} extent min and max fix an end
 * @param {string} units
 * @param {number} most the most intervals there is room for
 * @returns {{min: number, max: number, ticks: Tick[]}}
 */
export function valueAxis({ low, high, min, max }, units, most) {
  const bottom = min ?? Math.min(0, low);
  let top = max ?? Math.max(0, high);
  if (!(top > bottom)) top = bottom + (Math.abs(bottom) || 1);
  const { size, suffix } = unitFor(Math.max(top, -bottom), units);
  const rough = (top - bottom) / size / most;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 2.5, 5].find((multiple) => multiple * power >= rough * 0.9999) ?? 10) * size;
  const axisMin = min ?? Math.floor(bottom / step + 1e-9) * step;
  const axisMax = top === max ? max : Math.min(Math.ceil(top / step - 1e-9) * step, Number.MAX_VALUE);
  const ticks = [];
  for (let n = Math.ceil(axisMin / step - 1e-9); n <= axisMax / step + 1e-9 && ticks.length < 50; n++) {
    ticks.push({ at: n * step + 0, label: n === 0 ? "0" : Number(((n * step) / size).toPrecision(10)) + suffix });
  }
  return { min: axisMin, max: axisMax, ticks };
}
